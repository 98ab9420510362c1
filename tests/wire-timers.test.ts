/** The parts of the kernel that work later, each with a shell whose timers the test fires. */
import { describe, expect, test } from "vitest";
import { createExpiry } from "../kernel/expiry.ts";
import { createRecordsServer } from "../kernel/records-op.ts";

function createShell(step) {
  const timers = new Set();
  function later(delayMs, task) {
    const timer = { delayMs, task };
    timers.add(timer);
    return () => timers.delete(timer);
  }
  function fire() {
    const [first] = timers;
    timers.delete(first);
    first.task();
  }
  return { step, later, fire, delays: () => [...timers].map(({ delayMs }) => delayMs) };
}

describe("expiry", () => {
  const until = (expiresAt, more) => ({ terms: { expiresAt }, ...more });
  function watching(...capabilities) {
    const shell = createShell(({ capability }) => Object.assign(capability, { dead: true }));
    const expiry = createExpiry(shell, () => 10);
    expiry.watch(capabilities);
    return { ...shell, ...expiry };
  }

  test("sets only delays that a timer can hold", () => {
    expect(watching(until(5), until(15), until(2 ** 32)).delays()).toEqual([0, 5, 2 ** 31 - 1]);
  });

  test("keeps no timer for what never ends, or falls with its parent", () => {
    expect(watching(until(Infinity), until(15, { parent: until(15) })).delays()).toEqual([]);
  });

  test("keeps one timer for a capability, until it falls", () => {
    const [a, b] = [until(15), until(20)];
    const { delays, fire, forget, watch } = watching(a, b, b);
    fire();
    expect(delays()).toEqual([10]);
    forget([b]);
    expect(delays()).toEqual([]);
    watch([b]);
    expect(delays()).toEqual([10]);
  });
});

test("a cancelled call for records has no page read, and loses its turn to the next", () => {
  const answered = [];
  const shell = createShell(({ call }) => answered.push(call.id));
  const serve = createRecordsServer(shell, { readPage() {} });
  const caller = { tree: {} };
  const [a, b, c] = ["a", "b", "c"].map((id) => ({ id, caller, request: {}, phase: "dispatched" }));
  serve(a);
  a.phase = "finished";
  serve(b);
  serve(c);
  c.phase = "finished";
  shell.fire();
  expect(answered).toEqual(["b"]);
  shell.fire();
  expect(answered).toEqual(["b"]);
});
