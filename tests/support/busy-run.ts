/** A random run of workers, whose programs say what happened to them, and random ways to change its records. */
import { cpSync, globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Each process takes its steps, and returns the outcomes that it and its descendants saw. */
async function member({ handles, args, spawn, process: path }) {
  const seen = [];
  const children = [];
  for (const { call, child, revoke } of args.steps) {
    if (child) children.push(await spawn(child.program, child.options));
    if (revoke) await children.at(-1).revoke(revoke);
    if (!call) continue;
    const [handle, op, target, input] = call;
    const lend = op === "exec" ? { work: handles.work } : undefined;
    const outcome = handles[handle].call(op, target, input, { lend });
    const code = await outcome.then(
      () => "ok",
      (error) => error.code,
    );
    seen.push({ process: path, op, target, code });
  }
  for (const child of children) seen.push(...(await child.wait()));
  return seen;
}

export const secret = ["ghp", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"].join("_");

export function busyRun(random) {
  const upTo = (most) => 1 + Math.floor(random() * most);
  const pick = (list) => list[upTo(list.length) - 1];
  const folders = ["a", "b", "c"].map((name) => `work/${name}`);
  const paths = folders.flatMap((folder) => ["1.txt", "2.txt", "private.txt"].map((n) => `${folder}/${n}`));
  const holder = pick(paths);
  const revoked = [];
  const calls = (home) =>
    Array.from({ length: 5 + upTo(20) }, () => {
      const near = paths.filter((path) => path.startsWith(home));
      const target = pick(pick([near, near, paths, ["payroll.csv", "../config.json", `${home}/gone.txt`]]));
      const op = pick(["read", "read", "stat", "append"]);
      return { call: ["work", op, target, op === "append" ? { text: "more\n" } : {}] };
    });
  function children(parent, home, ops, hops) {
    return Array.from({ length: hops ? upTo(1 + hops) : 0 }, (_, index) => {
      const [as, scope] = [`w${index}`, home === "work" ? pick(folders) : home];
      const narrowed = pick([ops, ["read", "stat"]]);
      const work = { from: "work", ops: narrowed, scope: [scope], delegate: hops - 1 };
      if (random() < 0.4) work.except = [`${scope}/private.txt`];
      if (random() < 0.3) work.budget = { calls: upTo(8) };
      const below = random() < 0.6 ? children(`${parent}/${as}`, scope, narrowed, hops - 1).flat() : [];
      const grants = { work, kernel: { from: "kernel", ops: ["spawn"], delegate: hops - 1 } };
      const options = { as, grants, args: { steps: [...below, ...calls(scope)] } };
      const steps = [{ child: { program: pick(["boxed", "light"]), options } }];
      if (below.length > 0 || random() < 0.6) return steps;
      revoked.push(`${parent}/${as}`);
      return [...steps, { revoke: "work" }];
    });
  }
  const ops = ["read", "list", "stat", "create", "write", "append", "edit", "mkdir", "remove", "rename"];
  const command = `wc -c ${pick(paths)} > ${pick(folders)}/count.txt`;
  const steps = [
    ...children("main", "work", ops, 2).flat(),
    { call: ["kernel", "exec", "sh", { args: ["-c", command] }] },
    ...calls("work"),
  ];
  const grants = {
    work: { service: "fs", ops, scope: ["work"], delegate: 2 },
    kernel: { service: "kernel", ops: ["spawn", "exec"], delegate: 2 },
  };
  const files = {
    ...Object.fromEntries(paths.map((path) => [`data/${path}`, path === holder ? `${secret}\n` : "text\n"])),
    "data/payroll.csv": "private\n",
    "member.mjs": `export default ${member}`,
    "config.json": JSON.stringify({
      version: 1,
      services: { fs: { use: "files", root: "data", accessLog: "log/access.jsonl" } },
      programs: { boxed: { use: "./member.mjs" }, light: { use: "./member.mjs", isolation: "isolate" } },
      start: [{ program: "boxed", as: "main", args: { steps }, grants }],
    }),
  };
  return { files, holder, command, revoked };
}

const edits = {
  "a changed line": (lines, at) => lines.with(at, lines[at].replace('"at":"2', '"at":"1')),
  "a dropped line": (lines, at) => lines.toSpliced(at, 1),
  "a repeated line": (lines, at) => lines.toSpliced(at, 0, lines[at]),
  "two swapped lines": (lines, at) => lines.toSpliced(at, 2, lines[at + 1], lines[at]),
  "a cut end": (lines, at) => lines.slice(0, at + 1),
};

export const forgeries = [...Object.keys(edits), "a missing transcript", "an added transcript"];

/** Changes the records in `out`, and gives the transcript that a reviewer should be sent to. */
export function forge(out, how, random) {
  const all = globSync("main/**/transcript.jsonl", { cwd: out }).sort();
  const file = all[Math.floor(random() * all.length)];
  if (how === "an added transcript") {
    const added = join(dirname(file), "extra/transcript.jsonl");
    cpSync(join(out, file), join(out, added));
    return added;
  }
  const lines = readFileSync(join(out, file), "utf8").trimEnd().split("\n");
  const at = Math.floor(random() * (lines.length - 1));
  if (how === "a missing transcript") rmSync(join(out, file));
  else writeFileSync(join(out, file), `${edits[how](lines, at).join("\n")}\n`);
  return file;
}
