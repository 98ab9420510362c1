import { expect, test } from "vitest";
import { call, chatProject } from "../support/chat.ts";

test.each([
  [500, "answered"],
  [501, "turn_limit"],
])("a prompt that takes %i replies ends as %s", async (replies, stop) => {
  const chat = await chatProject((_, index) => (index + 1 < replies ? call("list_dir") : "Done."));
  const { report } = await chat.run();
  expect([report.stop, report.usage.requests]).toEqual([stop, 500]);
});
