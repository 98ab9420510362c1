/** In a real run, a service that hears of a call too early may be killed before it acts. Here the order itself shows. */
import { expect, test } from "vitest";
import { createRecorder } from "../kernel/recorder.ts";

/** Its first action sends a message, and leads to a second. The disk takes `writes` writes. */
function committing(writes) {
  const happened = [];
  const recorder = createRecorder({
    flush() {
      if (writes-- === 0) throw new Error("the disk is full");
      happened.push("write");
    },
    hashAhead() {},
  });
  const peer = { process: {}, outbox: [], channel: { send: (messages) => happened.push(...messages) } };
  recorder.send(peer, "a call");
  recorder.afterRecording(() => {
    happened.push("an action");
    recorder.send(peer, "its result");
    recorder.afterRecording(() => happened.push("the next action"));
  });
  return { happened, commit: recorder.commit };
}

test("each action follows a write, and messages follow the last", () => {
  const { happened, commit } = committing(3);
  commit();
  expect(happened).toEqual([
    "write",
    "an action",
    "write",
    "the next action",
    "write",
    "a call",
    "its result",
  ]);
});

test.each([
  [0, []],
  [1, ["write", "an action"]],
])("nothing is released once the disk has refused a write, after taking %d", (writes, before) => {
  const { happened, commit } = committing(writes);
  expect(commit).toThrow("the disk is full");
  expect(happened).toEqual(before);
});
