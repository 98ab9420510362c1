/** What the kernel tells a command, with the test standing in for its sandbox. */
import { expect, onTestFinished, test } from "vitest";
import { codes, done, kernelCall, kindsOf, wire } from "./support/wire.ts";

/** The root's child has started a command, as `call-2`. It ends only by `end`. */
async function running(args, more) {
  const told = [];
  const { promise, resolve } = Promise.withResolvers();
  const hooks = {};
  function runCommand(given) {
    Object.assign(hooks, given);
    const tell = (what) => () => told.push(what);
    const [endInput, acknowledge, cancel] = ["end", "ack", "cancel"].map(tell);
    return { write: (bytes) => told.push(String(bytes)), endInput, acknowledge, cancel, done: promise };
  }
  const run = await wire({ runCommand });
  onTestFinished(() => resolve(done));
  await run.root.say(kernelCall(1, "spawn", "p", {}, { lend: { work: { from: 1 }, kernel: { from: 2 } } }));
  const worker = run.guests["p/p"];
  await worker.say(kernelCall(1, "exec", "cat", args, more));
  return { ...run, worker, told, hooks, end: () => resolve(done) };
}

test("a command is told of its input, of output that is consumed, and of its call's end", async () => {
  const { worker, told, hooks } = await running({ stream: "text" }, { input: true });
  hooks.onChunk({ stdout: "out" });
  await worker.say({ t: "chunk", id: 1, data: "in" }, { t: "end", id: 1 }, { t: "ack", id: 1 });
  expect(told).toEqual(["in", "end", "ack"]);
  await worker.say({ t: "cancel", id: 1 });
  expect(told.at(-1)).toBe("cancel");
});

test("a command with no streamed input gets its stdin whole, and its end is the call's", async () => {
  const { worker, told, end } = await running({ stdin: "in" });
  expect(told).toEqual(["in", "end"]);
  end();
  expect(codes(await worker.say())).toEqual(["ok"]);
});

test("a command's output goes nowhere once its call has ended", async () => {
  const { worker, hooks } = await running({ stream: "text" });
  await worker.say({ t: "cancel", id: 1 });
  hooks.onChunk({ stdout: "late" });
  expect(await worker.say()).toEqual([]);
});

test("a detached command runs on, and its unread output is let go at once", async () => {
  const { root, worker, told, hooks } = await running({ stream: "text" });
  hooks.onChunk({ stdout: "out" });
  await worker.say(kernelCall(2, "detach", "kernel", { call: "call-2" }));
  expect([told, kindsOf(root.heard())]).toEqual([["end", "ack"], ["adopted"]]);
});

test("a run is sealed only after its commands have ended, with what they left behind on record", async () => {
  const { kernel, hooks, end, records, settle } = await running();
  kernel.interrupt("the test");
  await settle();
  hooks.onMask({ path: "/data/a", movedTo: "/aside/a" });
  end();
  await kernel.done;
  expect(records("mask")).toMatchObject([{ path: "/data/a" }]);
});
