import { join } from "node:path";
import { expect, test } from "vitest";
import { loadComposition } from "../runtime/config/load.ts";
import { startRun } from "../runtime/run.ts";
import { audit, auditJson, editLines, storedRun } from "./support/audit.ts";
import { project, succeed } from "./support/project.ts";

test("a call is explained from the composition's grant down, with what narrowed and what decided", async () => {
  const folder = storedRun();
  expect(await auditJson(folder, "explain", "out", "call-7")).toMatchObject({
    exit: 0,
    chain: [
      { how: "composition", holder: "agent", name: "work", narrowed: [] },
      {
        ...{ how: "delegated", from: "agent", holder: "agent/worker", name: "sub" },
        narrowed: ["drops list, create", "scope from work to work/sub", "delegate from 1 to 0"],
      },
    ],
    decided: { by: "kernel", hop: 1, rule: expect.stringContaining("covers work/sub") },
  });
  const told = async (id) => (await audit(folder, "explain", "out", id)).stdout;
  expect(await told("6")).toMatch(/Allowed by the kernel, at step 2.*Result: ok/s);
  expect(await told("call-9")).toContain("It held no handle 99");
  expect(await told("call-10")).toMatch(
    /it was revoked by agent.*Denied by the kernel, at step 2 \[revoked\]/s,
  );
  expect(await auditJson(folder, "explain", "out", "call-12")).toMatchObject({
    exit: 2,
    error: expect.stringContaining("call-1 to call-11"),
  });
});

test("a rule that an ancestor set is laid at that ancestor's hop, and a loan is a hop", async () => {
  const { folder, find } = await succeed({
    services: {
      proxy: () => ({
        targets: "name",
        ops: {
          go: {
            run: async (_, { lent }) => [
              await codeOf(lent.l.call("stat", "hidden")),
              await codeOf(lent.l.call("stat")),
              await codeOf(lent.l.call("stat")),
            ],
          },
        },
      }),
    },
    grants: {
      work: { service: "fs", ops: ["stat"], except: ["hidden"], delegate: 1 },
      proxy: { service: "proxy", ops: ["go"], delegate: 1 },
    },
    programs: {
      child: async ({ handles }) => handles.proxy.call("go", "x", {}, { lend: { l: handles.work } }),
    },
    main: async ({ spawn, handles }) =>
      (
        await spawn("child", {
          grants: { proxy: handles.proxy, work: { from: "work", budget: { calls: 1 } } },
        })
      ).wait(),
  });
  const [hidden, , spent] = find("call", { op: "stat" });
  const chain = [{ how: "composition" }, { how: "delegated" }, { how: "lent", holder: "_services/proxy" }];
  expect(await auditJson(folder, "explain", "out", hidden.id)).toMatchObject({ chain, decided: { hop: 0 } });
  expect(await auditJson(folder, "explain", "out", spent.id)).toMatchObject({
    call: { code: "exhausted" },
    decided: { hop: 1 },
  });
});

test("the person who decided is named, and so is a service that refused", async () => {
  const { folder } = project({
    grants: { work: { service: "fs", ops: ["create", "mkdir"], ask: ["create"] } },
    main: async ({ handles: { work } }) => {
      for (const name of ["yes", "no"]) await codeOf(work.call("create", name, { text: "" }));
      await codeOf(work.call("mkdir", ".git"));
    },
  });
  const composition = await loadComposition(join(folder, "config.json"), { stateDir: join(folder, "state") });
  const run = await startRun(composition, {
    onApproval: ({ id, digest, target }) =>
      run.decide(id, digest, { approved: target === "yes", by: "the operator" }),
  });
  await run.done;
  const told = async (id) => (await audit(folder, "explain", "out", id)).stdout;
  expect(await told("1")).toMatch(/Held by the kernel, at step 1.*Approved by the operator.*Result: ok/s);
  expect(await told("2")).toMatch(/Rejected by the operator.*\[rejected\]/s);
  expect(await told("3")).toContain("then denied by the service fs");
});

test.each([["explain", "1"], ["suggest"]])(
  "%s gives no answer from a tampered run",
  async (command, ...rest) => {
    const folder = storedRun();
    editLines(join(folder, "out/agent/worker/transcript.jsonl"), (lines) => lines.pop());
    expect(await audit(folder, command, "out", ...rest)).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining("tampered"),
    });
  },
);
