/** The limits of an agent's tools and context, from both sides. */
import { expect, test } from "vitest";
import { call, chatProject } from "./support/chat.ts";
import { failure, having, tryTools } from "./support/tools.ts";

const skills = (count) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, at) => [
      `.agents/skills/s${at}/SKILL.md`,
      "---\ndescription: One.\n---\n",
    ]),
  );

test("results, calls at once, run_code's timeout, skills and AGENTS.md are whole at their limits", async () => {
  const printing = (length) => ["run_code", { code: `return "x".repeat(${length});`, timeout: 1500 }];
  const reads = Array.from({ length: 9 }, (_, at) => [`read${at}`, ["list_dir", {}]]);
  const { said, system, stderr, track } = await tryTools(
    {
      ...Object.fromEntries(reads),
      whole: printing(30_000),
      cut: printing(30_001),
      late: ["run_code", { code: "return 1;", timeout: 1501 }],
    },
    { files: { ...skills(200), "AGENTS.md": `${"a".repeat(32_765)}END` } },
  );
  expect(said).toMatchObject({
    whole: "x".repeat(30_000),
    cut: having("[1 characters left out"),
    late: failure("invalid", "<=1500"),
  });
  const order = track.filter(({ type }) => type.startsWith("tool_")).map(({ type }) => type);
  expect(order.indexOf("tool_result")).toBe(8);
  expect(system.match(/^- s\d+: One\.$/gm)).toHaveLength(200);
  expect(system).toMatch(/aEND$/);
  expect(stderr).not.toContain("only the first");
});

test("the 201st skill of a folder and the byte after 32 KiB of AGENTS.md are left out, with a warning", async () => {
  const files = { ...skills(201), "AGENTS.md": `${"a".repeat(32_766)}END` };
  const { system, stderr } = await tryTools({ look: ["list_dir", {}] }, { files });
  expect(system.match(/^- s\d+: One\.$/gm)).toHaveLength(200);
  expect(system).toContain("aEN\n[Read the file for the rest.]");
  expect(stderr).toContain("only the first 200 skills");
});

test("a context is compacted past 80% of the window, and not before", async () => {
  const filling = (input) => ({ ...call("context_occupancy"), usage: { input, output: 1 } });
  const chat = await chatProject([filling(79_000), filling(80_100), "A summary.", "Done."]);
  const { report } = await chat.run("Go. ".repeat(30_000), ["--context-window", "100000"]);
  expect(chat.bodies().map(({ tools }) => tools !== undefined)).toEqual([true, true, false, true]);
  expect(report.answer).toBe("Done.");
});
