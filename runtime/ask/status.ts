/** The status. It follows from the work by these rules alone, and no model's text is read. */
import type { Work } from "./context.ts";
import type { AnswerStatus, Shortfall } from "./types.ts";

const idsOf = (some: { id: string }[]) => some.map(({ id }) => id).join(", ");

function ofEvidence({ findings: { claims } }: Work): string[] {
  const contradicted = claims.filter(({ standing }) => standing === "contradicted");
  const unchecked = claims.filter(({ standing, kind }) => standing === "unchecked" && kind !== "statement");
  const texts = [
    contradicted.length > 0 && `a tool contradicts ${idsOf(contradicted)}`,
    unchecked.length > 0 && `no evidence supports ${idsOf(unchecked)}`,
  ].filter((text) => text !== false);
  // An answer that no tool has touched is opinion alone.
  return texts.length > 0 || claims.some(({ standing }) => standing === "supported")
    ? texts
    : ["no claim is supported by evidence"];
}

export function statusOf(work: Work): { status: AnswerStatus; shortfalls: Shortfall[] } {
  const { answer, findings, issues } = work;
  if (answer === undefined) return { status: "failed_without_answer", shortfalls: work.shortfalls };
  const open = issues.filter((issue) => issue.open);
  const unjudged = open.filter(({ ruling }) => ruling === "unjudged");
  const unrepaired = open.filter(({ ruling, origin }) => ruling === "upheld" && origin === "model");
  const shortfalls: Shortfall[] = [
    ...work.shortfalls,
    ...findings.shortfalls,
    ...ofEvidence(work).map((text) => ({ kind: "evidence" as const, text })),
    ...(unjudged.length > 0
      ? [{ kind: "protocol" as const, text: `nobody has judged ${idsOf(unjudged)}` }]
      : []),
    ...(unrepaired.length > 0
      ? [{ kind: "convergence" as const, text: `upheld and not repaired: ${idsOf(unrepaired)}` }]
      : []),
  ];
  if (shortfalls.length > 0) return { status: "degraded_delivery", shortfalls };
  return { status: open.length > 0 ? "verified_with_input_ambiguity" : "verified", shortfalls };
}
