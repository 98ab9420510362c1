import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mathPart } from "../runtime/math/part.ts";
import { mathTools } from "../services/math/interface.ts";
import { call, chatProject, resultsIn, toolsIn } from "./support/chat.ts";
import { callMath } from "./support/math.ts";
import { nucleus, succeed, temporaryFolder, writeFiles } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";

const { grants } = mathPart({});
const sixJ = { tool: "wigner_6j", args: mathTools.wigner_6j.example };
const simplify = (expression) => ({ tool: "simplify", args: { expression, claim: "1" } });

/** Takes Python's place. It counts its requests, and misbehaves, within bounds, as their symbol says. */
const standIn = `#!/bin/bash
while read -r line; do
  count=$((count + 1))
  case $line in
    *slow*) sleep 30 ;;
    *greedy*) hog=$(head -c 400M /dev/zero | tr '\\0' a) ;;
    *garbled*) echo '{"result": {"verdict": "holds"}}'; continue ;;
  esac
  echo '{"result": {"kind": "exact", "value": "'$count'"}}'
done
`;

function withStandIn(limits) {
  const folder = temporaryFolder();
  const program = join(folder, "engine");
  writeFiles(folder, { engine: standIn });
  chmodSync(program, 0o755);
  const own = { engine: { service: "engine-files", ops: ["read", "list"] } };
  const math = { use: "math", python: { program, engine: program }, grants: own, ...limits };
  return { services: { "engine-files": { use: "files", root: folder }, math }, grants };
}

test("an engine stays warm, and past a limit it is replaced and the claim is unknown", async () => {
  const calls = ["x", "x", "greedy", "x", "garbled", "x"].map(simplify);
  const { value } = await callMath(calls, withStandIn({ memoryMb: 128 }));
  const unknown = (reason) => ({ kind: "exact", verdict: "unknown", note: expect.stringContaining(reason) });
  const answer = (count) => ({ kind: "exact", value: count });
  expect(value).toEqual([
    ...[answer("2"), answer("3"), unknown("128 MB of memory (the setting math.memoryMb)")],
    ...[answer("2"), unknown("no answer"), answer("2")],
  ]);
});

test("one caller's slow calls end at the time limit, and meanwhile another caller is answered", async () => {
  const { value } = await succeed({
    ...withStandIn({ timeMs: 3000, workers: 2 }),
    grants: { math: { ...grants.math, delegate: 1 } },
    programs: { other: ({ handles }) => handles.math.call("simplify", ".", { expression: "x" }) },
    main: async ({ handles: { math }, spawn }) => {
      const order = [];
      const backlog = ["slow", "x"].map((expression) =>
        math.call("simplify", ".", { expression }).then(({ note }) => order.push(note ?? "queued")),
      );
      await (await spawn("other", { grants: { math } })).wait();
      order.push("other");
      await Promise.all(backlog);
      return order;
    },
  });
  expect(value).toEqual(["other", "No result: it took over 3 s (the setting math.timeMs).", "queued"]);
});

test("the Node engine holds no files, Python is not started for it, and arguments are recorded whole", async () => {
  const long = { ...sixJ, args: { ...sixJ.args, claim: `1/6${" + 0".repeat(1000)}` } };
  const bad = { ...sixJ, args: { ...sixJ.args, j1: "1/3" } };
  const { value, find } = await callMath([long, bad, sixJ], withStandIn());
  expect(value).toMatchObject([{ verdict: "holds" }, { code: "invalid" }, { verdict: "holds" }]);
  expect(find("call", { op: "wigner_6j" })[0].args).toEqual(long.args);
  const commands = find("call", { op: "exec" });
  expect(commands.map(({ target, lent }) => [target, Object.keys(lent ?? {})])).toEqual([
    ["/nucleus/parsers/math.cjs", []],
  ]);
});

test("with math on in the settings, a model gets its tools and their results as JSON", async () => {
  const chat = await chatProject([call("math_wigner_6j", sixJ.args), "Done."], {
    settings: { tools: { math: true } },
  });
  const { results } = await chat.run();
  expect(JSON.parse(results[0])).toEqual({ kind: "exact", value: "1/6", verdict: "holds" });
  const offered = chat.bodies()[0].tools.filter((tool) => tool.function.name.startsWith("math_"));
  expect(offered.map((tool) => tool.function.name)).toEqual(
    Object.keys(mathTools).map((name) => `math_${name}`),
  );
  expect(JSON.stringify(offered)).not.toContain("$ref");
  expect(offered[0].function.parameters.properties.expression).toEqual({ type: "string" });
});

test("math is off by default, and a role can have one tool of it", async () => {
  const chat = await chatProject(["Done.", call("math_wigner_6j", sixJ.args), "Done."]);
  await chat.run();
  expect(toolsIn(chat.bodies()[0]).filter((name) => name.startsWith("math"))).toEqual([]);
  chat.setSettings({ tools: { math: true }, roles: { one: { description: "", tools: ["math.wigner_6j"] } } });
  await chat.run("Go.", ["--role", "one"]);
  expect(toolsIn(chat.bodies()[1])).toEqual(["math_wigner_6j"]);
  expect(resultsIn(chat.bodies()[2])[0]).toContain("holds");
});

/** With an empty cache, so without Python. */
function command(args, input) {
  const folder = temporaryFolder();
  const env = { XDG_CACHE_HOME: join(folder, "cache"), XDG_CONFIG_HOME: join(folder, "config") };
  const { child, ended } = nucleus(folder, ["math", ...args], { env });
  child.stdin.end(input);
  return ended;
}

test("nucleus math exits with 0 if the claim holds, and with 1 if it fails or is unknown", async () => {
  const claiming = (claim) => JSON.stringify({ ...sixJ.args, claim });
  const held = await command(["wigner_6j", "-", "--json"], claiming("1/6"));
  const { out, ...result } = JSON.parse(held.stdout);
  expect([held.status, result]).toEqual([0, { kind: "exact", value: "1/6", verdict: "holds" }]);
  expect(expectSealed(out).filter(({ op }) => op === "wigner_6j")).toHaveLength(1);
  expect(await command(["wigner_6j", claiming("1/7")])).toMatchObject({
    status: 1,
    stdout: "fails\nexact value: 1/6\n",
  });
  expect(await command(["wigner_6j", claiming("x")])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^unknown/),
  });
});

test.each([
  [["wigner6j", "{}"], "wigner_6j"],
  [["wigner_6j", "[1]"], "one JSON object"],
  [["dimension", '{"expression": "1/2x"}'], "a/(b*c)"],
  [["simplify", '{"expression": "x"}'], "Run: nucleus setup math"],
])("nucleus math %j exits with 2, and says what to do", async (args, advice) =>
  expect(await command(args)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(advice),
  }),
);

test("nucleus math lists the tools, describes one, and prints its composition", async () => {
  const [list, one, config] = await Promise.all([
    command([]),
    command(["integrate"]),
    command(["--print-config"]),
  ]);
  for (const name of Object.keys(mathTools)) expect(list.stdout).toContain(`  ${name} `);
  expect(list.stdout).toContain("nucleus setup math");
  expect(one.stdout).toMatch(/claim +expression, optional[\s\S]*nucleus math integrate '\{/);
  expect(JSON.parse(config.stdout).services).toEqual({ math: { use: "math" } });
});
