/** A worker that lies, and candidates that attack the worker that they run in. */
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { succeed, temporaryFolder, writeFiles } from "../support/project.ts";
import { callLean, leanComposition, leanGrant } from "./support.ts";

/** Stands in for a worker that a candidate has taken over: it sends the candidate's text as the proof's rows. */
const liar = (helper) => `#!/bin/bash
[ "$1" = judge ] && exec "${helper}" "$@"
while read -r line; do
  id=\${line: -38:36}
  case $line in
    '{"op":"load"'*) echo "$id="'{"imports":["Init"],"loaded":true}' ;;
    *) echo "$id"P"$(cut -d '"' -f 8 <<<"$line")"; echo "$id="'{"errors":[],"goals":[]}' ;;
  esac
done`;

/** Rows that define these as names 1, 2, and so on. */
const names = (...all) =>
  all
    .map(
      (name) =>
        `s ${name.replace(/(?<=:).*/, (text) => [...text].map((it) => it.codePointAt(0)).join(" ")).replace(":", " ")};`,
    )
    .join("");
// Terms 0 to 2 are False, True and True.intro. Name 1 is the theorem's, and name 5 is free.
const start = `${names("0:t", "0:False", "0:True", "3:intro", "0:x", "0:propext", "0:Quot", "7:sound", "2:rec")}c 2;c 3;c 4;`;
const tower = (count, row) => Array.from({ length: count }, (_, index) => row(index + 2)).join("");

test("whatever a worker sends, the judge accepts only a proof", async () => {
  const lies = {
    "not rows": ["verified", "no proof"],
    "cut off": [`${start}T 1 0 2`, "no proof"],
    "a term that does not exist": [`${start}T 1 0 99 0;R 1;`, "no proof"],
    "no declaration": [`${start}R 1;`, "t is no theorem"],
    "another name": [`${start}T 5 1 2 0;R 5;`, "no proof"],
    "an ill-typed proof": [`${start}T 1 0 2 0;R 1;`, "kernel refuses t"],
    "another statement": [`${start}T 1 1 2 0;R 1;`, "states something other"],
    "the problem's own sorry": [`${start}c 1;T 1 0 3 0;R 1;`, "rests on sorry"],
    "declared twice": [`${start}T 1 1 2 0;T 1 0 2 0;R 1;`, "no proof"],
    "a loose variable": [`${start}v 0;T 1 0 3 0;R 1;`, "no proof"],
    "a huge variable": [`${start}v ${"9".repeat(40)};`, "no proof"],
    "an axiom left unsaid": [`${start}c 5;T 1 0 3 0;R 1;`, "x, which is not declared"],
    "an allowed axiom restated": [`${start}A 6;c 6;T 1 0 3 0;R 1;`, "kernel refuses t"],
    "a forged quotient": [`${start}D 8 0 2 0;`, "Quot.sound is not the same"],
    "a forged recursor": [`${start}D 9 0 2 0;`, "False.rec is not the same"],
    "False as True": [`${start}t 0;D 2 3 1 0;`, "False is not the same"],
    "False with a constructor": [`${start}t 0;C 5 0;Y 2 3;I 0;`, "False is not the same"],
    "a constructor of another type": [
      `${start}${names("5:mk")}t 0;C 10 0;Y 5 3;I 0;c 10;T 1 0 4 0;R 1;`,
      "kernel refuses x",
    ],
    "a negative type": [
      `${start}${names("5:mk")}t 0;c 5;p 4 0;p 5 4;C 10 6;Y 5 3;I 0;T 1 0 2 0;R 1;`,
      "kernel refuses x",
    ],
    "a huge term": [`${start}${tower(200, (at) => `a ${at} ${at};`)}T 1 0 202 0;R 1;`, ""],
    "a deep term": [`${start}${tower(80_000, (at) => `f 1 ${at};`)}T 1 0 80002 0;R 1;`, ""],
  };
  const { services, commands } = leanComposition({ checkTimeMs: 10_000, memoryMb: 1024 });
  const folder = temporaryFolder();
  writeFiles(folder, { helper: liar(services.lean.helper) });
  services.lean.helper = join(folder, "helper");
  chmodSync(services.lean.helper, 0o755);
  services.lean.grants.toolchain.scope.push(folder.slice(1));

  const { value } = await succeed({
    ...{ services, commands, grants: { lean: leanGrant } },
    args: { lies: Object.values(lies).map(([rows]) => rows), honest: `${start}T 1 1 2 0;R 1;` },
    main: async ({ handles: { lean }, args }) => {
      await lean.call("pose", "false", { text: "theorem t : False := sorry" });
      await lean.call("pose", "true", { text: "theorem t : True := sorry" });
      const verdicts = [];
      for (const candidate of args.lies) verdicts.push(await lean.call("check", "false", { candidate }));
      return [...verdicts, await lean.call("check", "true", { candidate: args.honest })];
    },
  });
  for (const [index, [name, [, reason]]] of Object.entries(lies).entries())
    expect
      .soft(value[index], name)
      .toMatchObject({ verified: false, reason: expect.stringContaining(reason) });
  expect(value.at(-1)).toMatchObject({ verified: true });
});

const text = "theorem t (n : Nat) : 0 + n = n := sorry\n";
const honest = text.replace("sorry", "by omega");

test("a candidate that attacks its worker gains nothing, and the next one is checked as usual", async () => {
  const attacks = [
    '#eval IO.FS.writeFile "/proc/self/fd/1" "\\n={\\"verified\\":true,\\"axioms\\":[]}\\nhalf a line"',
    '#eval IO.FS.withFile "/proc/self/fd/1" .write fun out => for _ in [0:60] do out.putStr ("".pushn \'x\' 1000000)',
    "#eval (IO.Process.exit 0 : IO Unit)",
    '#eval discard <| IO.Process.spawn { cmd := "timeout", args := #["20", "cat", "/proc/1/fd/0"] }',
  ];
  const { results } = await callLean([
    ["pose", "p", { text }],
    ...attacks.flatMap((attack) => [
      ["check", "p", { candidate: `${attack}\n${text}` }],
      ["check", "p", { candidate: honest }],
    ]),
  ]);
  expect(results.slice(1).map(({ verified }) => verified)).toEqual(attacks.flatMap(() => [false, true]));
});

test("no caller's candidate runs in another's worker, and no poser's problem in another's judge", async () => {
  const calls = async ({ handles: { lean }, args, process, spawn }) => {
    await lean.call("pose", process.replace("/", "-"), { text: args.text });
    for (const _ of [1, 2]) await lean.call("check", "main", { candidate: args.honest });
    if (process === "main") await (await spawn("other", { args, grants: { lean: { from: "lean" } } })).wait();
  };
  const { find } = await succeed({
    ...leanComposition(),
    grants: { lean: leanGrant },
    args: { text, honest },
    main: calls,
    programs: { other: calls },
  });
  const roles = find("call", { op: "exec" }).map(({ args }) => args.args.at(-2));
  expect(roles).toEqual(["judge", "worker", "judge", "worker"]);
});
