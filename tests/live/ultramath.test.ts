/** A very small model solves nothing. What must hold is that the run ends in order, and claims no more than Lean gave. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { nucleus, repository, temporaryFolder, writeFiles } from "../support/project.ts";
import { expectSealed } from "../support/records.ts";

const { baseUrl, model, contextWindow } = inject("live");

test("a team of the real model ends with sealed records and a report that does not flatter", async () => {
  const folder = temporaryFolder();
  const unused = [
    "edit_file",
    "list_dir",
    "glob",
    "grep",
    "git",
    "ast",
    "read_pdf",
    "run_code",
    "prove",
    "context_occupancy",
    "context_compact",
  ];
  writeFiles(folder, {
    "project/.keep": "",
    "nucleus/settings.json": {
      models: {
        [model]: { baseUrl, contextWindow, maxOutputTokens: 200, body: { temperature: 0.7, seed: 1 } },
      },
      // With them, the tools alone would fill its window.
      tools: Object.fromEntries(unused.map((tool) => [tool, false])),
    },
  });
  const problem = join(repository, "examples/ultramath/problem.md");
  const args = [
    "ultramath",
    problem,
    "--project",
    "project",
    "--members",
    "2",
    "--max-turns",
    "4",
    "--no-thinking",
    "--json",
  ];
  const { status, stdout, stderr } = await nucleus(folder, args, { env: { XDG_CONFIG_HOME: folder } }).ended;
  console.log(stderr.replace(/^\d+:\d\d .*\n( {2}.*\n)*/gm, ""), stdout);
  const outcome = JSON.parse(stdout);
  expect(status).toBe(outcome.accepted ? 0 : 1);
  expect(outcome.members.every(({ spent }) => spent > 0)).toBe(true);
  expect(outcome.proved).toBe(false);
  expect(readFileSync(outcome.report, "utf8")).toContain("**The problem is not proved.**");
  expectSealed(outcome.out);
}, 1_200_000);
