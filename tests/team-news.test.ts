import { expect, test } from "vitest";
import { newsOf } from "../runtime/team/news.ts";

test("the person hears of a tool that failed on a full disk, and of no other", () => {
  const failing = (text) => newsOf({ agent: "lead", type: "tool_result", id: "1", failed: true, text });
  expect(failing("ENOSPC: no space left on device, mkdir '/tmp/a'")).toMatch(/^lead: ENOSPC.*\/tmp\/a/);
  expect(failing("notes.txt: the disk is full")).toBe("lead: notes.txt: the disk is full");
  expect(failing("notes.txt: the disk quota is used up")).toContain("quota");
  expect(failing("there is no such file")).toBeUndefined();
});

test("a post of several lines is shown as one, in which they stay apart", () => {
  const post = {
    from: "nucleus",
    type: "failure",
    text: "Not  verified:\r\n\nit is unchanged\n  a check fails\n",
  };
  expect(newsOf({ agent: "nucleus", type: "post", post })).toBe(
    "nucleus (failure): Not verified: | it is unchanged | a check fails",
  );
});
