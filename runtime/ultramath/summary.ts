import type { Outcome } from "./types.ts";

/** A model or its server wrote it, so none of its lines may begin where a verdict does. */
const indented = (text = "") => text.trimEnd().replace(/^(?=.)/gm, "  ");

/** An outcome in a few lines, for a person or a model. */
export function summaryOf({ id, stop, error, proved, statement, accepted, report }: Outcome): string {
  const why =
    stop === "cancelled" ? "It was stopped" : error && `It could not go on: ${indented(error).trimStart()}`;
  const more = error?.includes("a budget of") ? " --max-tokens N, with a larger N" : "";
  return [
    proved
      ? `The problem is proved. Lean verified this statement of it:\n\n${indented(statement)}\n`
      : `The problem is not proved in Lean.${statement ? ` Its statement is:\n\n${indented(statement)}\n` : ""}`,
    accepted
      ? `The coordinator accepted report ${accepted.report} of ${accepted.from}, which argues: ${JSON.stringify(accepted.conclusion)}`
      : `No report was accepted. ${why ? `${why}. ` : ""}To go on: nucleus ultramath --resume ${id}${more}`,
    `Read the report before you decide: ${report}`,
  ].join("\n");
}
