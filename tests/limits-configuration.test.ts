/** The limits that configuration.md, settings.md, lean.md and cluster.md state, each at its value and one past it. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { expect, test } from "vitest";
import { addWorkerCommand, withSubmitFlags } from "../cli/cluster/commands.ts";
import { readText } from "../runtime/config/document.ts";
import { loadComposition } from "../runtime/config/load.ts";
import { chatComposition } from "../runtime/conversation/index.ts";
import { checkProof } from "../runtime/lean/check.ts";
import { requireLegible } from "../services/lean/plain.ts";
import { boot } from "./support/core.ts";
import { temporaryFolder, writeFiles } from "./support/project.ts";

const names = (count) => Array.from({ length: count }, (_, number) => `n${number}`);
const each = (count, value) => Object.fromEntries(names(count).map((name) => [name, value]));

test("a composition's file has at most 4 MiB", () => {
  const folder = temporaryFolder();
  writeFiles(folder, { at: " ".repeat(4 << 20), past: " ".repeat((4 << 20) + 1) });
  expect(readText(join(folder, "at"))).toHaveLength(4 << 20);
  expect(() => readText(join(folder, "past"))).toThrow("larger than the limit");
});

test.each([
  ["the characters of a name", 64, 65, (count) => ({ as: "a".repeat(count) }), "up to 64"],
  ["a process's memory", 64, 63, (memoryMb) => ({ limits: { memoryMb } }), "at least 64"],
  ["an isolate's memory", 8, 7, (memoryMb) => ({ isolation: "isolate", limits: { memoryMb } }), ">=8"],
  ["the entries of a list", 256, 257, (count) => ({ grant: { scope: names(count) } }), "<=256"],
  ["counters", 16, 17, (count) => ({ grant: { budget: each(count, 1) } }), "at most 16"],
  ["the handles that it starts with", 1024, 1025, (handles) => ({ handles }), "at most 1024"],
])("a composition is bounded in %s", async (_, at, past, make, refusal) => {
  function load({ as, grant, handles = 1, ...program }) {
    const grants = each(handles, { service: "kernel", ops: ["exec"], ...grant });
    const programs = { main: { use: "script", steps: [], ...program } };
    const text = JSON.stringify({ version: 1, programs, start: [{ program: "main", as, grants }] });
    return loadComposition(join(temporaryFolder(), "config.json"), { text });
  }
  await load(make(at));
  await expect(load(make(past))).rejects.toThrow(refusal);
});

/** Each gives a function that takes one more. */
const takers = {
  processes:
    ({ root, spawn }) =>
    () =>
      spawn(root, {}, { program: "i" }),
  sandboxes:
    ({ root, spawn }) =>
    () =>
      spawn(root, {}),
  depth({ root, spawn }) {
    let last = root;
    return () => {
      const made = spawn(last, {
        kernel: { from: last.named.get("kernel").handle, delegate: 50 - last.path.split("/").length },
      });
      last = made.started;
      return made;
    };
  },
};

test.each([
  ["processes", 2048],
  ["sandboxes", 128],
  ["depth", 16],
])("the default of limits.%s is %i", (name, most) => {
  // The root is one of them.
  const take = takers[name](boot());
  expect(names(most).map(() => take().code)).toEqual([...Array(most - 1).fill("allow"), "limit"]);
});

test("a target has at most 4,096 characters, and 64 handles are passed on at once", () => {
  const { root, call, spawn } = boot({ delegate: 1 });
  expect([4096, 4097].map((length) => call(root, 1, "read", "a".repeat(length)).code)).toEqual([
    "allow",
    "invalid",
  ]);
  expect([64, 65].map((count) => spawn(root, each(count, { from: 1 })).code)).toEqual(["allow", "invalid"]);
});

test("a capability is passed on at most 64 times", () => {
  const { root, spawn } = boot({}, { depth: 100 });
  let last = root;
  const codes = names(65).map((_, hops) => {
    const made = spawn(last, { kernel: { from: last.named.get("kernel").handle, delegate: 98 - hops } });
    last = made.started;
    return made.code;
  });
  expect(codes).toEqual([...Array(64).fill("allow"), "limit"]);
});

test(".env files are looked for in the nearest 5,000 folders", async () => {
  const project = temporaryFolder();
  for (const name of names(4997)) mkdirSync(join(project, name));
  writeFiles(project, {
    "n0/last/.env": "",
    "n0/last/deeper/.env.at": "",
    "n0/last/deeper/past/.env.past": "",
  });
  const options = { project, stateDir: temporaryFolder(), baseUrl: "http://127.0.0.1:1/v1" };
  const text = JSON.stringify(await chatComposition(options));
  expect([text.includes(".env.at"), text.includes(".env.past")]).toEqual([true, false]);
});

test("a Lean file has at most 1 MiB, and a plain statement 20,000 characters", async () => {
  const folder = temporaryFolder();
  writeFiles(folder, { at: "a".repeat(1 << 20), past: "a".repeat((1 << 20) + 1) });
  const files = { problem: join(folder, "at"), candidate: join(folder, "past") };
  // The problem is read first.
  await expect(checkProof(files, {}, () => {})).rejects.toThrow(/past" is over 1 MiB/);
  requireLegible("a".repeat(20_000));
  expect(() => requireLegible("a".repeat(20_001))).toThrow("over 20000 characters");
});

test.each([
  ["--lost-after", 3, 2],
  ["--lost-after", 3600, 3601],
  ["--concurrency", 128, 129],
  ["--drain", 604_800, 604_801],
])("%s may be %i, and not %i", (flag, at, past) => {
  const program = new Command();
  addWorkerCommand(program);
  const { parseArg } = withSubmitFlags(program)
    .options.concat(program.commands[0].options)
    .find(({ long }) => long === flag);
  expect(parseArg(String(at))).toBe(at);
  expect(() => parseArg(String(past))).toThrow("whole number from");
});
