/** The words of a refusal, which people and models act on. */
import { expect, test } from "vitest";
import { boot } from "./support/core.ts";

const letters = [..."abcdefghij"];

test.each([
  [{ scope: [] }, [1, "read", "z"], "covers nothing"],
  [{ scope: ["a", "b"] }, [1, "read", "z"], "covers a, b"],
  [{ scope: letters }, [1, "read", "z"], "covers a, b, c, d, e, f, g, h and 2 more"],
  [{ except: ["."] }, [1, "read", "z"], "leaves out everything"],
  [{ scope: ["a"] }, [1, "rename", "a", { args: { to: "z" } }], "covers a, and the call also names z"],
  [{ budget: { calls: 0 } }, [1, "read", "a"], "draws on a budget of 0 calls, with 0 spent"],
  [{}, [0, "read", "a"], "never given such a handle"],
  [{}, [9, "read", "a"], "never given handle 9"],
  [{}, [1, "read", "a", { lend: { _a: { from: 1 } } }], "begin with a letter or digit"],
])("a refusal under %j of %j ends with: %s", (grant, request, words) => {
  const { root, call } = boot(grant);
  expect(call(root, ...request).reason.slice(-words.length)).toBe(words);
});

test("a refusal names the field at fault, and what is reserved", () => {
  const { root, call, step } = boot({ budget: { tokens: 3 } });
  expect(call(root, 1, "read", "a", { lend: { a: { from: "1" } } }).reason).toContain("lend.a.from: ");
  const reserve = { type: "reserve", call: call(root, 1, "read", "a").call, amounts: { tokens: 2 } };
  step(reserve);
  expect(step(reserve).outcome.message).toContain("with 0 spent and 2 reserved");
});

test("a revoked handle says who revoked it", () => {
  const { root, spawn, call, step } = boot({ delegate: 1 });
  const child = spawn(root, { a: { from: 1 } }).started;
  step({ type: "revoke", process: root, child: "p", name: "a" });
  step({ type: "withdraw", capability: "cap-1", by: "operator" });
  const by = (process) => call(process, 1, "read", "a").reason.split("revoked by ")[1];
  expect([by(child), by(root)]).toEqual(["p", "operator"]);
});

test.each([
  [{ ok: true }, "it returned"],
  [{ ok: false, code: "failed", message: "it threw" }, "it threw"],
])("a call whose service ends with %j says that %s", (outcome, why) => {
  const { root, call, step } = boot();
  const { facts } = step({ type: "end", process: call(root, 1, "read", "a").started, outcome, by: "kernel" });
  expect(facts[0].outcome.message).toBe(`_services/fs did not start: ${why}`);
});
