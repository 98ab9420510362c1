/** `nucleus chat -p`, with a scripted model. */
import { expect, test } from "vitest";
import { call, chatProject, commitAll } from "./support/chat.ts";

test("an agent repairs a failing test in a repository", async () => {
  const chat = await chatProject(
    [
      call("exec", { command: "sh test.sh" }),
      call("grep", { pattern: "add\\(" }),
      call("read_file", { path: "lib/math.sh" }),
      call("edit_file", { path: "lib/math.sh", old_string: "$1 - $2", new_string: "$1 + $2" }),
      call("exec", { command: "sh test.sh" }),
      call("git", { command: "diff" }),
      "Fixed.",
    ],
    {
      files: {
        "lib/math.sh": "add() { echo $(($1 - $2)); }\n",
        "test.sh": '. lib/math.sh\n[ "$(add 2 3)" = 5 ] && echo passed\n',
      },
    },
  );
  commitAll(chat.project);
  const { status, report, results, stderr } = await chat.run("Make the test pass.");
  expect([status, report.answer, report.usage.requests]).toEqual([0, "Fixed.", 7]);
  expect([results[0], results[4]]).toEqual(["[Exit status 1.]", "passed\n[Exit status 0.]"]);
  expect(results[5]).toContain("+add() { echo $(($1 + $2)); }");
  expect(stderr).toContain("• edit_file lib/math.sh");
});
