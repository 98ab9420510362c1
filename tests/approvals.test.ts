import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadComposition } from "../runtime/config/load.ts";
import { startRun } from "../runtime/run.ts";
import { cli, eventually, fileOps, launch, project, succeed } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";

const grants = { work: { service: "fs", ops: ["create", "list"], ask: ["create"] } };
const createEach = async ({ handles, args }) => {
  const codes = [];
  for (const [target, text, timeoutMs] of args)
    codes.push(await codeOf(handles.work.call("create", target, { text }, { timeoutMs })));
  return codes;
};

/** Runs under a real terminal, which `script` from util-linux provides. */
function atTerminal(args, more = {}) {
  const { folder, out } = project({ grants, args, main: createEach, ...more });
  const env = { XDG_STATE_HOME: join(folder, "state"), NODE: process.execPath, CLI: cli, SHELL: "/bin/sh" };
  const terminal = launch("script", ["-qec", 'exec "$NODE" "$CLI" run config.json', "/dev/null"], {
    cwd: folder,
    env,
  });
  async function reply(count, keys) {
    await eventually(() => expect(terminal.output.stdout.split("[y/N]")).toHaveLength(count + 1));
    terminal.child.stdin.write(keys);
  }
  return { ...terminal, folder, out, reply };
}

test("with no terminal, a call that needs approval is rejected and never reaches the service", async () => {
  const { value, find, folder } = await succeed({
    grants,
    args: [["a", "x".repeat(5000)]],
    main: createEach,
  });
  expect(value).toEqual(["rejected"]);
  expect(find("call")).toMatchObject([{ decision: "ask", args: { text: "x".repeat(5000) } }]);
  expect(find("approval")).toMatchObject([{ approved: false, by: "kernel", digest: find("call")[0].digest }]);
  expect(existsSync(join(folder, "out/_services"))).toBe(false);
});

test("the terminal shows each whole call with nothing hidden, and one yes covers one call", async () => {
  const tricky = `ok\r\u001b[2K\u202e${" ".repeat(3000)}end`;
  const { reply, ended, folder, out } = atTerminal([
    ["a", tricky],
    ["a", tricky],
    ["b", ""],
  ]);
  await reply(1, "y\n");
  await reply(2, "n\n");
  await reply(3, "\n");
  const { stdout, status } = await ended;
  expect(status).toBe(0);
  expect(stdout).toContain(String.raw`{"text":"ok\r\u001b[2K\u{202e}\{3000 spaces}end"}`);
  expect(stdout).not.toMatch(/\u202e/);
  expect(readdirSync(join(folder, "data"))).toEqual(["a"]);
  const records = expectSealed(out);
  expect(records.find(({ type }) => type === "approval").by).toMatch(/at the terminal$/);
  expect(records.find(({ type }) => type === "exit").value).toEqual(["ok", "rejected", "rejected"]);
});

test("a yes that was meant for a withdrawn call does not approve the next, and Ctrl-C there seals the run", async () => {
  const { reply, shows, child, ended, folder, out } = atTerminal([
    ["harmless", "", 300],
    ["harmful", ""],
  ]);
  await shows("Another call is waiting");
  child.stdin.write("y\n");
  await reply(2, "\u0003");
  expect((await ended).status).toBe(1);
  expect(readdirSync(join(folder, "data"))).toEqual([]);
  expect(expectSealed(out).filter(({ type }) => type === "approval")).toEqual([]);
});

test("a front decides by digest, once, and can revoke while a call waits", async () => {
  const { folder, out } = project({
    grants,
    args: [
      ["a", ""],
      ["b", ""],
    ],
    main: createEach,
  });
  const asked = [];
  const composition = await loadComposition(join(folder, "config.json"), { stateDir: join(folder, "state") });
  const run = await startRun(composition, { onApproval: (request) => asked.push(request) });
  const yes = { approved: true, by: "approver" };

  await eventually(() => expect(asked).toHaveLength(1));
  const [{ id, digest }] = asked;
  const outcomes = ["0".repeat(64), digest, digest].map((given) => run.decide(id, given, yes).code);
  await eventually(() => expect(asked).toHaveLength(2));
  outcomes.push(run.decide(asked[1].id, digest, yes).code, run.revoke("cap-2", "operator").code);
  expect(outcomes).toEqual(["invalid", undefined, "not_found", "invalid", undefined]);
  expect(asked[1].signal.aborted).toBe(true);

  expect((await run.done).programs.main.value).toEqual(["ok", "revoked"]);
  const people = expectSealed(out).filter(({ type }) => ["approval", "revoke"].includes(type));
  expect(people.map(({ by }) => by)).toEqual(["approver", "operator"]);
});

test("what is typed before a question is shown answers nothing", async () => {
  const { reply, child, ended, folder } = atTerminal([
    ["early", ""],
    ["wanted", ""],
    ["doubled", ""],
  ]);
  child.stdin.write("y\n");
  await reply(1, "n\n");
  await reply(2, "y\ny\n");
  await reply(3, "n\n");
  await ended;
  expect(readdirSync(join(folder, "data"))).toEqual(["wanted"]);
});

test("an ask on remove is not dodged with rm: each command is shown whole, and asked about", async () => {
  const { reply, ended, folder, out } = atTerminal(
    ["echo hi", "echo $(touch m)", `rm a\r\u001b[2K\u202e${" ".repeat(2000)}#`],
    {
      files: { "data/a": "" },
      services: { shell: { use: "shell" } },
      grants: {
        work: { service: "fs", ops: fileOps, ask: ["remove"] },
        shell: { service: "shell", ops: ["run", "open"] },
      },
      main: async ({ handles: { shell, work }, args }) => {
        const codes = [];
        for (const command of args)
          codes.push(await codeOf(shell.call("run", ".", { command }, { lend: { work } })));
        codes.push(await codeOf(shell.call("open", "s", {}, { lend: { work } })));
        const lend = { work: { from: work, ops: ["read", "list"] } };
        return [...codes, (await shell.call("run", ".", { command: "ls" }, { lend })).stdout];
      },
    },
  );
  await reply(1, "y\n");
  await reply(2, "n\n");
  await reply(3, "n\n");
  const { stdout } = await ended;
  expect(stdout).toContain(
    `_services/shell, for main, asks to exec "/bin/bash" on kernel\r\n  writable:  "${folder}/data"`,
  );
  expect(stdout).toContain(String.raw`"rm a\r\u001b[2K\u{202e}\{2000 spaces}#"`);
  expect(readdirSync(join(folder, "data"))).toEqual(["a"]);
  const { value } = expectSealed(out).find(({ type, process }) => type === "exit" && process === "main");
  expect(value).toEqual(["ok", "rejected", "rejected", "denied", "a\n"]);
});
