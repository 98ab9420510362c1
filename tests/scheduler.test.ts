import { expect, test } from "vitest";
import { createScheduler } from "../kernel/scheduler.ts";
import { eventually } from "./support/project.ts";

test("a guest with a backlog gets a bounded turn before the next guest is heard", async () => {
  const heard = [];
  const guest = (name, count, size) => {
    const frames = Array(count).fill(Buffer.alloc(size));
    return { name, neverRests: false, channel: { take: () => frames.pop() } };
  };
  const scheduler = createScheduler({
    handle: ({ name }) => heard.push(name),
    afterRound() {},
    onError: expect.fail,
  });
  for (const each of [guest("many", 1000, 1), guest("large", 10, 1 << 20), guest("quiet", 1, 1)])
    scheduler.wake(each);
  await eventually(() => expect(heard).toHaveLength(1011));
  expect(heard.indexOf("quiet")).toBe(64 + 1);
});
