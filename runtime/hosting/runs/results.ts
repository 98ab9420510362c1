/** A run's result as the file that a person would want. */
import type { Messages } from "./messages.ts";
import type { RunResult } from "./shapes.ts";

export interface ResultFile {
  name: string;
  type: string;
  pieces: Iterable<string>;
}

const fileOf = (name: string, type: string, text: string): ResultFile => ({ name, type, pieces: [text] });

export const asJson = (result: RunResult): ResultFile =>
  fileOf("result.json", "application/json", `${JSON.stringify(result, null, 2)}\n`);

/** A result with no proof, patch or answer is given as JSON, which says why. */
export function asFile(result: RunResult): ResultFile {
  if (result.kind === "prove" && result.proof) return fileOf("proof.lean", "text/plain", result.proof);
  if (result.kind === "quorum" && result.patch) return fileOf("change.patch", "text/x-diff", result.patch);
  if (result.kind === "ultramath") return fileOf("report.md", "text/markdown", result.markdown);
  if (result.kind !== "ask" || !result.answer) return asJson(result);
  const { question, answer, status, shortfalls } = result;
  const reasons = shortfalls.map(({ text }) => `\n- ${text}\n`).join("");
  const text = `# Question\n\n${question}\n\n# Answer\n\n${answer}\n\n# Status\n\n${status}\n${reasons}`;
  return fileOf("answer.md", "text/markdown", text);
}

export function transcriptOf(messages: Messages, run: string): ResultFile {
  function* pieces() {
    for (let [after, more] = [0, true]; more; ) {
      const page = messages.list(run, after);
      for (const { id, by, at, text, state, answer, error } of page.messages) {
        const why = state === "answered" ? "the turn failed or was stopped" : `the message is ${state}`;
        const note = answer ? error && `(Cut short: ${error})` : `(No answer: ${error ?? `${why}.`})`;
        yield `## ${by}, ${at}\n\n${text}\n\n## Agent\n\n${[answer, note].filter(Boolean).join("\n\n")}\n\n`;
        after = id;
      }
      more = page.more;
    }
  }
  return { name: "transcript.md", type: "text/markdown", pieces: pieces() };
}
