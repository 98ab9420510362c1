import { describe, expect, test } from "vitest";
import { boot } from "./support/core.ts";

const done = { ok: true };

describe("a call", () => {
  test.each([
    ["read", "work/a", "allow"],
    ["read", "work", "allow"],
    ["read", "./work//x/../a/", "allow"],
    ["read", "work-old/x", "denied"],
    ["read", "work/../secret", "denied"],
    ["read", "../work/a", "denied"],
    ["read", "/work/a", "denied"],
    ["read", ".", "denied"],
    ["read", "work/private/x", "denied"],
    ["read", "work/private-not", "allow"],
    ["write", "work/a", "denied"],
    ["constructor", "work/a", "denied"],
    ["write", "work/\0", "invalid"],
    ["read", "", "invalid"],
    ["read", `work/${"a".repeat(4091)}`, "allow"],
    ["read", `work/${"a".repeat(4092)}`, "invalid"],
  ])("to %s %.30s ends as %s", (op, target, code) => {
    const { root, call } = boot({ ops: ["read"], scope: ["work"], except: ["work/private"] });
    expect(call(root, 1, op, target).code).toBe(code);
  });

  test.each([0, -1, 3, 1.5, 2 ** 53])("through the handle %d is bad_handle", (handle) => {
    const { root, call } = boot();
    expect(call(root, handle, "read", "a").code).toBe("bad_handle");
  });

  test.each([
    ["work/a", "work/b", "allow"],
    ["work/a", "other", "denied"],
    ["work/a", "work/deep/private/a", "denied"],
    ["work/deep", "work/b", "denied"],
    ["work/a", "work/deep", "denied"],
    ["work/a", 7, "invalid"],
  ])("that renames %s to %s ends as %s", (target, to, code) => {
    const { root, call } = boot({ scope: ["work"], except: ["work/deep/private"] });
    expect(call(root, 1, "rename", target, { args: { to } }).code).toBe(code);
  });

  test("is refused for its first fault, in the published order", () => {
    const { root, call, clock, step } = boot({
      scope: ["work"],
      budget: { calls: 0 },
      ttlMs: 10,
      ask: ["read"],
    });
    expect(call(root, 1, "read", "work").code).toBe("exhausted");
    expect(call(root, 1, "read", "other").code).toBe("denied");
    expect(call(root, 1, "nope", "\0").code).toBe("invalid");
    clock.now = 10;
    expect(call(root, 1, "nope", "\0").code).toBe("expired");
    step({ type: "expire", capability: root.table.get(1) });
    expect(call(root, 1, "nope", "\0").code).toBe("expired");
  });
});

describe("delegation", () => {
  const held = {
    ops: ["read", "list"],
    scope: ["work"],
    except: ["work/x"],
    ask: ["list"],
    ttlMs: 100,
    delegate: 2,
  };

  test.each([
    [{ ops: ["read", "write"] }, "denied"],
    [{ scope: ["work/a", "work-old"] }, "denied"],
    [{ scope: ["."] }, "denied"],
    [{ scope: ["work/../.."] }, "denied"],
    [{ delegate: 2 }, "denied"],
    [{ delegate: 1 }, "allow"],
    [{ scop: ["work/a"] }, "invalid"],
    [{ ask: ["raed"] }, "invalid"],
    [{ budget: { calls: -1 } }, "invalid"],
    [{ from: 9 }, "bad_handle"],
  ])("of %j ends as %s, and never in part", (narrowing, code) => {
    const { root, spawn } = boot(held);
    expect(spawn(root, { fine: { from: 1 }, asked: { from: 1, ...narrowing } }).code).toBe(code);
    expect(root.table.get(1).children.size).toBe(code === "allow" ? 2 : 0);
  });

  test("inherits every field but delegate, and cannot shed a restriction", () => {
    const { root, spawn } = boot(held);
    const child = spawn(root, { a: { from: 1, except: [], ask: [], ttlMs: 5000 } }).started;
    const { ops, scope, except, ask } = held;
    expect(child.table.get(1).terms).toMatchObject({ ops, scope, except, ask, expiresAt: 100, delegate: 0 });
  });

  test("stops when the hops are spent, while a loan spends none and cannot be delegated", () => {
    const { root, spawn } = boot({ delegate: 0 });
    expect(spawn(root, { a: { from: 1 } }).reason).toContain("allows no further delegation");
    const child = spawn(root, { kernel: { from: 2 } }, { lend: { a: { from: 1 } } }).started;
    expect(spawn(child, { a: { from: 2 } }).reason).toContain("is a loan");
    expect(spawn(child, {}, { lend: { a: { from: 2, delegate: 1 } } }).code).toBe("denied");
    expect(spawn(child, {}, { lend: { a: { from: 2, ops: ["read"] } } }).code).toBe("allow");
  });

  test("never reuses a handle, though a name can be granted again", () => {
    const { root, spawn, step, call } = boot({ delegate: 1 }, { handles: 2 });
    const child = spawn(root, {}).started;
    const grant = () =>
      step({ type: "grant", process: root, child: "p", grants: { a: { from: 1 } } }).outcome;
    for (let round = 0; round < 5; round++) {
      expect(grant()).toEqual(done);
      expect(grant().code).toBe("exists");
      step({ type: "revoke", process: root, child: "p", name: "a" });
    }
    grant();
    const codes = [1, 5, 6, 7].map((handle) => call(child, handle, "read", "a").code);
    expect(codes).toEqual(["revoked", "revoked", "allow", "bad_handle"]);
  });

  test("gives a process no power over any but its own children", () => {
    const { root, spawn, step } = boot({ delegate: 2 });
    const first = spawn(root, { kernel: { from: 2 } }).started;
    spawn(root, { a: { from: 1 } });
    spawn(first, {});
    expect(step({ type: "kill", process: first, child: "p-2" }).outcome.code).toBe("not_found");
    expect(step({ type: "revoke", process: first, child: "../p-2", name: "a" }).outcome.code).toBe(
      "not_found",
    );
    expect(step({ type: "kill", process: root, child: "p/p" }).outcome.code).toBe("not_found");
  });
});

describe("a budget", () => {
  test("is shared by parallel children, whose reservations cannot overdraw it", () => {
    const { root, spawn, call, step } = boot({ budget: { tokens: 100 }, delegate: 1 });
    const [a, b] = [1, 2].map(() => {
      const child = spawn(root, { m: { from: 1, budget: { tokens: 1000 } } }).started;
      return call(child, 1, "read", "x").call;
    });
    const reserve = (call, tokens) =>
      step({ type: "reserve", call, amounts: { tokens } }).outcome.code ?? "ok";
    expect([reserve(a, 60), reserve(b, 41), reserve(b, 40)]).toEqual(["ok", "exhausted", "ok"]);
    step({ type: "spend", call: a, amounts: { tokens: 10 } });
    step({ type: "finish", call: a, outcome: done, answered: true });
    expect([reserve(b, 51), reserve(b, 50)]).toEqual(["exhausted", "ok"]);

    const { facts } = step({ type: "kill", process: root, child: "p-2" });
    expect(facts[0].spent).toEqual({ calls: 1, tokens: 90 });
    expect(call(root, 1, "read", "x").code).toBe("exhausted");
  });

  test("is charged what a service reports after a cancellation, less what the reservation covered", () => {
    const { root, call, step } = boot({ budget: { tokens: 100 } });
    const made = call(root, 1, "read", "x").call;
    step({ type: "reserve", call: made, amounts: { tokens: 30 } });
    step({ type: "spend", call: made, amounts: { tokens: 10 } });
    step({ type: "finish", call: made, outcome: { ok: false, code: "cancelled", message: "" } });
    step({ type: "spend", call: made, amounts: { tokens: 50 } });
    expect(root.table.get(1).terms.accounts).toMatchObject([{ spent: 60, reserved: 0 }]);
  });

  test("of a service's own grant is not renewed by a crash, and nor is a revoked grant", () => {
    const grants = {
      a: { service: "other", ops: ["read"], budget: { calls: 1 } },
      b: { service: "other", ops: ["read"] },
    };
    const { root, call, step } = boot({}, {}, grants);
    const first = call(root, 1, "read", "x").started;
    expect(call(first, 1, "read", "x").code).toBe("allow");
    step({ type: "withdraw", capability: first.named.get("b").id, by: "operator" });
    step({ type: "end", process: first, outcome: done, by: "kernel" });
    const second = call(root, 1, "read", "x").started;
    expect(call(second, 1, "read", "x").code).toBe("exhausted");
    expect([...second.named.keys()]).toEqual(["a"]);
  });
});

describe("an approval", () => {
  const verdict = { approved: true, by: "someone" };

  test("is followed by the whole check again, and is used once", () => {
    const { root, call, step, results } = boot({ ask: ["write"], budget: { calls: 1 } });
    const [first, second] = [1, 2].map(() => call(root, 1, "write", "a").call);
    expect(step({ type: "decide", call: first, verdict }).facts.at(-1).type).toBe("dispatch");
    expect(step({ type: "decide", call: first, verdict }).outcome.code).toBe("not_found");
    expect(results(step({ type: "decide", call: second, verdict }))).toEqual(["exhausted"]);
  });

  test("comes too late once the capability has expired", () => {
    const { root, call, step, results, clock } = boot({ ask: ["write"], ttlMs: 5 });
    const asked = call(root, 1, "write", "a").call;
    clock.now = 5;
    expect(results(step({ type: "decide", call: asked, verdict }))).toEqual(["expired"]);
  });

  test("cannot be asked for a call with streamed input", () => {
    const { root, call } = boot({ ask: ["write"] });
    expect(call(root, 1, "write", "a", { input: true }).code).toBe("denied");
  });
});

describe("a limit", () => {
  test("on handles allows that many", () => {
    const { root, spawn } = boot({ delegate: 1 }, { handles: 3 });
    const grants = (count) =>
      Object.fromEntries(Array.from({ length: count }, (_, n) => [`h${n}`, { from: 1 }]));
    expect([spawn(root, grants(3)).code, spawn(root, grants(4)).code]).toEqual(["allow", "limit"]);
  });

  test("on processes counts the living", () => {
    const { root, spawn, step } = boot({}, { processes: 3 });
    expect([1, 2, 3].map(() => spawn(root, {}).code)).toEqual(["allow", "allow", "limit"]);
    step({ type: "kill", process: root, child: "p" });
    expect(spawn(root, {}).started.name).toBe("p-3");
  });

  test("on sandboxes counts a parent's isolates as one", () => {
    const { root, spawn } = boot({}, { sandboxes: 3 });
    const codes = ["i", "i", "p", "p", "i"].map((program) => spawn(root, {}, { program }).code);
    expect(codes).toEqual(["allow", "allow", "allow", "limit", "allow"]);
  });

  test("on depth counts generations", () => {
    const { root, spawn } = boot({}, { depth: 2 });
    expect(spawn(spawn(root, { kernel: { from: 2 } }).started, {}).code).toBe("limit");
  });

  test("on a chain of loans allows 64 links", () => {
    const { root, spawn } = boot({}, { depth: 99 });
    let holder = root;
    const lend = () => spawn(holder, {}, { lend: { kernel: { from: holder.named.get("kernel").handle } } });
    for (let link = 0; link < 64; link++) holder = lend().started;
    expect(lend().code).toBe("limit");
  });

  test("on spawns counts the ended too", () => {
    const { root, spawn, step } = boot({}, { spawns: 2 });
    const spawnAndKill = (child) => [spawn(root, {}).code, step({ type: "kill", process: root, child })][0];
    expect(["p", "p-2", "p-3"].map(spawnAndKill)).toEqual(["allow", "allow", "limit"]);
  });

  test("on a grant's size counts what is inherited, and what JSON must escape", () => {
    const except = (filler) => Array.from({ length: 15 }, (_, index) => index + filler.repeat(4000));
    const { root, call, spawn } = boot({ except: except("x"), delegate: 1 });
    const lend = (count) =>
      Object.fromEntries(Array.from({ length: count }, (_, n) => [`h${n}`, { from: 1 }]));
    expect([3, 4].map((count) => call(root, 1, "read", "a", { lend: lend(count) }).code)).toEqual([
      "allow",
      "limit",
    ]);
    expect(spawn(root, { a: { from: 1, except: ["\u0001".repeat(1000)] } }).code).toBe("limit");
  });

  test("on restarts refuses a service that keeps ending, until the window has passed", () => {
    const { root, call, step, clock } = boot();
    for (let crash = 0; crash < 5; crash++) {
      step({ type: "end", process: call(root, 1, "read", "x").started, outcome: done, by: "kernel" });
    }
    clock.now = 9999;
    expect(call(root, 1, "read", "x").code).toBe("unavailable");
    clock.now = 10_000;
    expect(call(root, 1, "read", "x").code).toBe("allow");
  });
});
