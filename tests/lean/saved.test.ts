/** Lean files as people save and lay them out. */
import { expect, test } from "vitest";
import { proveProject } from "../support/prove.ts";
import { leanCheck } from "./support.ts";

const problem = "-- A note.\ntheorem one : 1 = 1 := by\n  sorry\n";

test("a character that nobody can see is named, in a problem and in a proof", async () => {
  expect((await leanCheck(problem.replaceAll("\n", "\r"), "")).stderr).toContain("Save it with LF");
  const { status, stdout } = await leanCheck(problem, problem.replace(" sorry", "\u00a0rfl"));
  expect([status, stdout]).toEqual([1, expect.stringContaining("no-break space")]);
});

test("a theorem in a mutual block is proved, beside a file that is not UTF-8", async () => {
  const { prove } = await proveProject({
    "a.lean": "mutual\n  theorem a : 1 + 1 = 2 := by\n    sorry\n  theorem b : 2 = 2 := rfl\nend\n",
    "b.lean": Buffer.from("-- é", "latin1"),
  });
  expect(await prove(".", "--no-model")).toMatchObject({
    status: 1,
    report: {
      problems: [{ solved: true }],
      unread: [expect.stringContaining("b.lean: the file is not UTF-8")],
    },
  });
});
