import { expect, test } from "vitest";
import { createGate, gatePerCaller } from "../sdk/gate.ts";

const { signal } = new AbortController();
const settled = () => new Promise(setImmediate);

test("a gate gives its turns in order, and one that is alone shares with none", async () => {
  const gate = createGate(2);
  const turns = [];
  for (const alone of [false, false, false, true, false])
    void gate(signal, alone).then((turn) => turns.push(turn));
  const begun = [];
  for (let ended = 0; ended < 5; ended++) {
    await settled();
    begun.push(turns.length);
    turns[ended][Symbol.dispose]();
  }
  expect(begun).toEqual([2, 3, 3, 4, 5]);
  expect(turns.map(({ shared }) => shared)).toEqual([true, true, true, false, false]);
});

test("a caller's backlog delays no other, and a task that is cancelled leaves it at once", async () => {
  const inTurn = gatePerCaller(2);
  const [begun, stop, work] = [[], new AbortController(), Promise.withResolvers()];
  const run = (caller, signal) => inTurn({ caller, signal }, () => begun.push(caller) && work.promise);
  const tasks = [run("a", signal), run("a", signal), run("a", signal), run("b", signal)];
  const withdrawn = run("a", stop.signal);
  stop.abort();
  await expect(withdrawn).rejects.toMatchObject({ code: "cancelled" });
  await expect(run("c", stop.signal)).rejects.toMatchObject({ code: "cancelled" });
  expect(begun).toEqual(["a", "a", "b"]);
  work.resolve();
  await Promise.all(tasks);
  expect(begun).toEqual(["a", "a", "b", "a"]);
});
