import { type CheckOptions, checkComposition, checkProof } from "../../runtime/lean/check.ts";
import type { Diagnostic } from "../../services/lean/interface.ts";
import { onEndingSignals } from "../signals.ts";
import { inert, inertIndented, paint, print, printJson, say } from "../text.ts";

export async function checkCommand(
  files: { problem: string; candidate: string },
  flags: CheckOptions & { json?: boolean; printConfig?: boolean },
): Promise<number> {
  if (flags.printConfig) {
    printJson(await checkComposition(flags, say));
    return 0;
  }
  const stopper = new AbortController();
  onEndingSignals(() => stopper.abort());
  const verdict = await checkProof(files, flags, say, stopper.signal);
  const { verified, theorem, reason, errors, goals, axioms, lean, warning } = verdict;
  // Indented, so that no text of a candidate's can pass for the verdict.
  const shown =
    (kind: string) =>
    ({ line, column, text }: Diagnostic) => [
      inert(`${files.candidate}:${line}:${column}: ${kind}`),
      ...text.split("\n").map((part) => `    ${inertIndented(part)}`),
    ];

  if (flags.json) printJson(verdict);
  else if (verified) {
    const used = axioms.length > 0 ? `the axioms ${axioms.join(", ")}` : "no axioms";
    print(
      `${paint("green", "verified", process.stdout)}: ${inert(`${theorem}, by Lean ${lean}, with ${used}`)}`,
    );
  } else {
    const unseen = goals.filter(({ target }) => !errors.some(({ text }) => text.includes(`⊢ ${target}`)));
    print(
      `${paint("red", "rejected", process.stdout)}: ${inert(reason ?? "")}`,
      ...errors.flatMap(shown("error")),
      ...unseen.flatMap(shown("open goal")),
    );
  }
  if (warning) say(warning);
  return verified ? 0 : 1;
}
