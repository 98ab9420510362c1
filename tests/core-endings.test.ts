/** What is left when a call, a capability, a service or a run ends. */
import { describe, expect, test } from "vitest";
import { advance, initialState } from "../kernel/core/index.ts";
import { boot, bootWith, policyOf } from "./support/core.ts";

const done = { ok: true };
const end = (process, outcome = done) => ({ type: "end", process, outcome, by: "kernel" });

test("a call that has ended is forgotten, and so is a tree", () => {
  const policy = policyOf();
  policy.start[0].program = "i";
  const { root, call, step, state } = bootWith(policy);
  const { call: made, started: service } = call(root, 1, "read", "a");
  step({ type: "finish", call: made, outcome: done });
  expect([root.calls, root.table.get(1).calls, service.answering].map(({ size }) => size)).toEqual([0, 0, 0]);
  step(end(root));
  expect([...state.roots.keys()]).toEqual(["_services/fs"]);
  expect(root.tree).toMatchObject({ processes: 0, sandboxes: 0 });
});

test("a reservation of nothing costs nothing", () => {
  const { root, call, step } = boot();
  const made = call(root, 1, "read", "a").call;
  step({ type: "reserve", call: made, amounts: { tokens: 0 } });
  expect(step({ type: "finish", call: made, outcome: done }).facts[0].spent).toEqual({ calls: 1 });
});

test.each([
  [9, "revoked"],
  [10, "expired"],
])("a grant of 10 ms that is revoked after %d is %s", (now, code) => {
  const { root, call, step, clock } = boot({ ttlMs: 10 });
  clock.now = now;
  step({ type: "withdraw", capability: "cap-1", by: "operator" });
  expect(call(root, 1, "read", "a").code).toBe(code);
});

test("the end of a loan leaves its holder's own handle of that name", () => {
  const { root, call, step } = boot({}, {}, { own: { service: "other", ops: ["read"] } });
  const { call: made, started } = call(root, 1, "read", "a", { lend: { own: { from: 1 } } });
  step({ type: "finish", call: made, outcome: done });
  expect(started.named.get("own").terms.service.name).toBe("other");
});

test("a process remembers no more dead handles than it may hold live ones", () => {
  const { root, call, step } = boot({}, { handles: 2 });
  const lend = { a: { from: 1 }, b: { from: 1 }, c: { from: 1 } };
  const { call: made, started } = call(root, 1, "read", "a", { lend });
  step({ type: "finish", call: made, outcome: done });
  expect([...started.graves.keys()]).toEqual([2, 3]);
});

describe("a service that a program serves", () => {
  const shape = { targets: "name", ops: { spawn: {} } };
  const serve = ({ root, call }, child) =>
    call(root, 2, "serve", "own", { args: { interface: shape, child } });

  test("ends with the child that answers it, and frees its name", () => {
    const core = boot();
    core.spawn(core.root, {});
    expect([1, 2].map(() => serve(core, "p").code)).toEqual(["allow", "exists"]);
    core.step({ type: "kill", process: core.root, child: "p" });
    expect([core.call(core.root, 3, "spawn", "p").code, serve(core).code]).toEqual(["revoked", "allow"]);
  });

  test("gains no op of the kernel's by taking its name", () => {
    const core = boot();
    serve(core);
    expect(core.call(core.root, 3, "spawn", "p").facts.map(({ type }) => type)).toEqual(["call", "dispatch"]);
  });
});

test("a run's stop cancels its programs, and then its services end well", () => {
  const { root, call, step } = boot();
  call(root, 1, "read", "a");
  const { facts } = step({
    type: "stop",
    outcome: { ok: false, code: "cancelled", message: "" },
    by: "test",
  });
  const exits = facts.filter(({ type }) => type === "exit");
  expect(exits.map(({ process, outcome }) => [process.path, outcome.ok])).toEqual([
    ["p", false],
    ["_services/fs", true],
  ]);
});

test("a program or service that the composition lacks is not found", () => {
  const { root, spawn } = boot();
  expect(spawn(root, {}, { program: "constructor" }).code).toBe("not_found");
  const state = initialState(policyOf({ service: "absent" }));
  expect(advance(state, { type: "boot" }, 0).outcome.code).toBe("not_found");
});

test("a call that nothing can answer is a fault of the kernel's, and no refusal", () => {
  const { root, call } = boot({ service: "kernel" });
  expect(() => call(root, 1, "read", "a")).toThrow("cap-1 outlived its service");
});
