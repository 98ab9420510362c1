import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { mountAccess } from "../kernel/core/mounts.ts";
import { defaultCommandLimits } from "../kernel/core/policy.ts";
import { boot, bootWith, policyOf } from "./support/core.ts";

const reading = ["read", "list"];
const exec = ({ call, root }, lend, more = {}) => call(root, 2, "exec", "sh", { lend, ...more });
const mountsOf = (lend) =>
  exec(boot(), lend).call.command.mounts.map(({ path, access }) => `${access} ${path}`);

describe("a command's mounts", () => {
  test.each([
    [{ a: { scope: ["w"] } }, ["write /data/w"]],
    [{ a: { scope: ["w"], ops: [...reading, "write"] } }, ["read /data/w"]],
    [{ a: { scope: ["w"], ops: ["read", "write", "rename"] } }, []],
    [{ a: { ops: [...reading, "write"] }, b: { ops: [...reading, "rename"] } }, ["read /data"]],
    [
      { a: { except: ["x"] }, b: { ops: reading, scope: ["x/y"] } },
      ["write /data", "none /data/x", "read /data/x/y"],
    ],
    [{ a: { except: ["x"] }, b: { scope: ["x"] } }, ["write /data"]],
    [{ a: { scope: ["w/.git/hooks"] } }, ["read /data/w/.git/hooks"]],
  ])("for %j are %j", (narrowings, expected) => {
    const lend = Object.fromEntries(
      Object.entries(narrowings).map(([name, rest]) => [name, { from: 1, ...rest }]),
    );
    expect(mountsOf(lend)).toEqual(expected);
  });

  test("give each path exactly what the best single handle could do there through calls", async () => {
    const path = fc
      .array(fc.constantFrom("a", "a-b", "ab"), { maxLength: 3 })
      .map((parts) => parts.join("/") || ".");
    const paths = fc.array(path, { maxLength: 3 });
    const ops = fc.constantFrom(["read"], reading, [...reading, "write"], [...reading, "write", "rename"]);
    const handles = fc.array(fc.record({ from: fc.constant(1), ops, scope: paths, except: paths }), {
      maxLength: 3,
    });
    const property = fc.property(handles, path, (narrowings, target) => {
      const core = boot({ delegate: 1 });
      const lend = Object.fromEntries(narrowings.map((narrowing, index) => [`h${index}`, narrowing]));
      const child = core.spawn(core.root, lend).started;
      const ranks = narrowings.map(({ ops }, index) => {
        const reaches = core.call(child, index + 1, "list", target).code === "allow";
        return reaches ? 1 + Number(ops.length === 4) : 0;
      });
      const onHost = `/data/${target}/`.replace("/./", "/");
      const mount = exec(core, lend).call.command.mounts.findLast(({ path }) =>
        onHost.startsWith(`${path}/`),
      );
      expect(mount?.access ?? "none").toBe(["none", "read", "write"][Math.max(0, ...ranks)]);
    });
    await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: 2000 });
  });

  test.each([
    [["write"], undefined, "ask"],
    [["write"], reading, "allow"],
    [["read"], reading, "ask"],
    [["read"], ["read"], "allow"],
  ])("with an ask on %j and the ops %j make the command %s", (ask, ops, code) => {
    expect(exec(boot({ ask }), { a: { from: 1, ops } }).code).toBe(code);
  });

  test("keep .git read-only wherever they are writable, and are listed from the shortest path", () => {
    const lend = {
      a: { from: 1, ops: reading, scope: ["c", "aa", "b", "d"] },
      b: { from: 1, scope: ["www"] },
    };
    expect(exec(boot(), lend).call.command.mounts).toEqual([
      ...["b", "c", "d", "aa"].map((name) => ({ path: `/data/${name}`, access: "read" })),
      { path: "/data/www", access: "write", protect: [".git"] },
    ]);
  });

  test("of the whole disk put the root before its masks", () => {
    const policy = policyOf({ except: ["-"] });
    Object.assign(policy.services.fs.mount, { root: "/", protect: [] });
    expect(exec(bootWith(policy), { a: { from: 1 } }).call.command.mounts).toEqual([
      { path: "/", access: "write" },
      { path: "/-", access: "none" },
    ]);
  });

  test("are never writable without being readable", () => {
    const { terms } = boot({ ops: ["write", "rename"] }).root.table.get(1);
    expect(mountAccess(terms, reading)).toMatchObject({ canRead: false, canWrite: false });
  });

  test("come only from handles on files, and cost each one call", () => {
    const core = boot({ budget: { calls: 1 } });
    expect(exec(core, { a: { from: 2 } }).code).toBe("invalid");
    expect([1, 2].map(() => exec(core, { a: { from: 1 }, b: { from: 1 } }).code)).toEqual([
      "allow",
      "exhausted",
    ]);
  });
});

test("a command counts as a sandbox while it runs, and can only lower its limits", () => {
  const core = boot({}, { sandboxes: 2 });
  const { call } = exec(core, {}, { args: { limits: { memoryMb: 9999, tasks: 9 } } });
  expect(call.command.limits).toEqual({ ...defaultCommandLimits, tasks: 9 });
  expect(exec(core, {}).code).toBe("limit");
  core.step({ type: "finish", call, outcome: { ok: true } });
  expect(exec(core, {}).code).toBe("allow");
});

test("a command that is rejected frees no sandbox, since it had none", () => {
  const core = boot({ ask: ["write"] }, { sandboxes: 2 });
  const { call } = exec(core, { a: { from: 1 } });
  core.step({ type: "decide", call, verdict: { approved: false, by: "someone" } });
  expect([1, 2].map(() => exec(core, {}).code)).toEqual(["allow", "limit"]);
});

test("a command's line begins with the target that was checked", () => {
  expect(exec(boot(), {}, { args: { args: ["-c", ":"] } }).call.command.argv).toEqual(["sh", "-c", ":"]);
});

test.each([
  ["/tmp", {}, "/tmp"],
  ["a/../b", { a: { from: 1 } }, "/data/b"],
  ["../b", { a: { from: 1 } }, "denied"],
  ["b", {}, "invalid"],
])("a command's folder of %s, with the loans %j, is %s", (cwd, lend, expected) => {
  const { call, code } = exec(boot(), lend, { args: { cwd } });
  expect(call.command?.cwd ?? code).toBe(expected);
});

describe("a command's network", () => {
  function lending(service, { grant, limits, lend = { a: { from: 1 } } } = {}) {
    const policy = policyOf({ ops: Object.keys(service.ops), ...grant }, limits);
    Object.assign(policy.services.fs, service);
    const core = bootWith(policy);
    return { ...core, ...exec(core, lend) };
  }
  const web = { targets: "url", ops: { fetch: {}, request: {} }, mount: undefined };

  test("comes only from a handle on URLs whose service takes requests", () => {
    const { command } = lending({ ops: { read: {}, list: {}, request: {} } }).call;
    expect([command.network, command.mounts.length]).toEqual([undefined, 1]);
    expect(lending({ ...web, ops: { fetch: {} } }).code).toBe("invalid");
  });

  test("is approved with the command, and its proxy draws on the loan's budget", () => {
    const lend = { a: { from: 1, budget: { calls: 3 } } };
    const { call, code, step } = lending(web, { grant: { ask: ["request"] }, lend });
    step({ type: "decide", call, verdict: { approved: true, by: "someone" } });
    const { ops, ask, budget, accounts } = call.proxy.table.get(1).terms;
    expect([code, ops, ask, budget]).toEqual(["ask", ["request"], [], {}]);
    expect(accounts).toMatchObject([{ ceiling: 3 }]);
  });

  test("has no more handles than any process", () => {
    const lend = { a: { from: 1 }, b: { from: 1 }, c: { from: 1 } };
    expect([3, 2].map((handles) => lending(web, { limits: { handles }, lend }).code)).toEqual([
      "allow",
      "limit",
    ]);
  });
});

describe("a detached call", () => {
  /** The root's grandchild makes a call with a loan, and detaches it. Then it and its parent end. */
  function detached() {
    const core = boot({ delegate: 2, budget: { tokens: 10 } });
    const { root, spawn, call, step } = core;
    const middle = spawn(root, {
      work: { from: 1, delegate: 1, ttlMs: 50 },
      kernel: { from: 2, delegate: 1 },
    }).started;
    const worker = spawn(middle, { work: { from: 1, scope: ["w"] }, kernel: { from: 2 } }).started;
    const [job, other] = [1, 2].map(() => call(worker, 1, "read", "w", { lend: { loan: { from: 1 } } }).call);
    const detach = (process, target) => call(process, 2, "detach", target, { args: { call: job.id } }).code;
    expect([detach(middle, "fs"), detach(worker, "other"), detach(worker, "fs")]).toEqual([
      "not_found",
      "not_found",
      "allow",
    ]);
    step({ type: "kill", process: root, child: "p" });
    expect([job.phase, other.phase]).toEqual(["dispatched", "finished"]);
    return {
      ...core,
      job,
      useLoan: (target) => call(job.answerer, job.loans[0].handle, "read", target).code,
    };
  }

  test("outlives its caller with the same limits, and gives the root no new handle", () => {
    const { root, job, useLoan, step, clock } = detached();
    expect([job.caller, root.table.size]).toEqual([root, 2]);
    expect([useLoan("w/a"), useLoan("x")]).toEqual(["allow", "denied"]);
    expect(step({ type: "reserve", call: job, amounts: { tokens: 11 } }).outcome.code).toBe("exhausted");
    clock.now = 50;
    expect(useLoan("w/a")).toBe("expired");
  });

  test.each([
    [
      "a revocation of the handle that it came through",
      (root) => ({ type: "revoke", process: root, child: "p", name: "work" }),
    ],
    ["a revocation of the root's grant", () => ({ type: "withdraw", capability: "cap-1", by: "operator" })],
    ["the root's end", (root) => ({ type: "end", process: root, outcome: { ok: true }, by: "p" })],
  ])("does not outlive %s", (_, event) => {
    const { root, job, useLoan, step } = detached();
    step(event(root));
    expect([job.phase, useLoan("w/a")]).toEqual(["finished", "revoked"]);
  });

  test("is neither one that waits for approval, nor a page of records", () => {
    const core = boot({ ask: ["write"] });
    const { root, spawn, call } = core;
    spawn(root, {});
    const made = [exec(core, { a: { from: 1 } }), call(root, 2, "records", "p"), exec(core, {})];
    const codes = made.map((one) => call(root, 2, "detach", "kernel", { args: { call: one.call.id } }).code);
    expect(codes).toEqual(["not_found", "not_found", "allow"]);
  });

  test("is one of at most 64, whatever else the root is calling", () => {
    const { root, spawn, call } = boot({ delegate: 1 });
    const worker = spawn(root, { work: { from: 1 }, kernel: { from: 2 } }).started;
    call(root, 1, "read", "a");
    const detach = () =>
      call(worker, 2, "detach", "fs", { args: { call: call(worker, 1, "read", "a").call.id } }).code;
    expect(Array.from({ length: 65 }, detach).indexOf("limit")).toBe(64);
  });
});
