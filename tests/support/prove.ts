/** Problems in a project, and the built `nucleus prove` with the real Lean. */
import { join } from "node:path";
import { expect } from "vitest";
import { condaPrefix } from "../../runtime/conda.ts";
import { chatProject } from "./chat.ts";
import { launch } from "./project.ts";
import { expectSealed } from "./records.ts";

export const problemText = ({ header = "", statement }) => `${header}\n${statement} := by\n  sorry\n`;

/** No move proves it without a model, and the moves soon run out. */
export const diagonal = problemText({
  statement: "theorem diagonal (f : Nat → Nat → Bool) : ∃ g : Nat → Bool, ∀ n, f n ≠ g",
});
export const diagonalProof = "by\n  refine ⟨fun n => !f n n, fun n h => ?_⟩\n  simpa using congrFun h n";
export const fenced = (proof, plan = "flip the diagonal") => `Plan: ${plan}\n\`\`\`lean\n${proof}\n\`\`\``;

export const leanTool = (name) => join(condaPrefix("lean"), "bin", name);

export async function expectPlainLeanAccepts(file) {
  const { status, stdout } = await launch(leanTool("lean"), [file]).ended;
  expect(status, stdout).toBe(0);
  expect(stdout).not.toContain("sorry");
}

export async function proveProject(files, script = [], settings) {
  const chat = await chatProject(script, { files, settings });
  const start = (...args) => chat.command(["prove", "--workers", "2", ...args]);
  async function prove(...args) {
    const ended = await start("--json", ...args).ended;
    expect([0, 1], ended.stderr).toContain(ended.status);
    const report = JSON.parse(ended.stdout);
    return { ...ended, report, records: expectSealed(report.out) };
  }
  const prompts = () => chat.bodies().map(({ messages }) => messages.at(-1).content);
  return { ...chat, startProve: start, prove, prompts, database: join(chat.state, "proofs.db") };
}
