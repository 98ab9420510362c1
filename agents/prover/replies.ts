/** From a model's reply to a proof, and from a failed proof to a sketch. */
import type { Diagnostic } from "../../services/lean/interface.ts";
import { block } from "./desk.ts";

const indentOf = (line: string) => line.length - line.trimStart().length;

function dedented(text: string): string {
  const lines = text.split("\n").filter((line) => line.trim());
  const least = Math.min(...lines.map(indentOf));
  return lines.map((line) => line.slice(least)).join("\n");
}

/** Where a declaration's proof begins: after the first `:=` outside brackets. */
function afterSignature(declaration: string): string {
  let depth = 0;
  for (const { 0: token, index } of declaration.matchAll(/[([{⟨]|[)\]}⟩]|:=/g)) {
    if (token === ":=" && depth === 0) return declaration.slice(index + 2);
    if (token !== ":=") depth += "([{⟨".includes(token) ? 1 : -1;
  }
  return declaration;
}

export const planIn = (reply: string): string | undefined =>
  /^\W*plan:\W*(.+)$/im.exec(reply)?.[1]?.slice(0, 300);

/** Models give a whole file, a term, or bare tactics. Whatever statement they wrote is dropped. */
export function proofsIn(reply: string): string[] {
  const fenced = [...reply.matchAll(/```[^\n]*\n(.*?)(?:```|$)/gs)].findLast(([, code]) => code?.trim())?.[1];
  const code = (fenced ?? reply.replace(/^\W*plan:.*$/im, ""))
    .replaceAll("\r", "")
    .slice(0, 30_000)
    .toWellFormed();
  const declared = [...code.matchAll(/^(?:theorem|lemma|example)\b/gm)].at(-1);
  const body = (declared ? afterSignature(code.slice(declared.index)) : code.replace(/^\s*:=/, "")).replace(
    /\n(?:end\b|[ \t]*#\w).*$/s,
    "",
  );
  if (!body.trim()) return [];
  if (/^\s*by[ \t]*\n/.test(body)) return [block(dedented(body.replace(/^\s*by/, "")))];
  if (declared || /^\s*by\b/.test(body)) return [body.trim()];
  return [block(dedented(body)), body.trim()];
}

/** Puts `sorry` in place of the step that failed, and of what follows it in its block. */
export function withHole(proof: string, { line, text }: Diagnostic): string {
  const lines = proof.split("\n");
  const failing = lines[line - 1];
  if (failing === undefined || line === 1)
    return text.startsWith("unsolved goals") && proof.startsWith("by\n")
      ? `${proof}\n  all_goals sorry`
      : proof;
  const claim = /^(\s*(?:· )?)have\b.*?:=/.exec(failing);
  const [lead = ""] = /^\s*(?:· |(?:\||case ).*?=>\s*)?/.exec(failing) ?? [];
  const isArm = lead.includes("=>");
  const inside = claim ? (claim[1]?.length ?? 0) + 1 : isArm ? indentOf(failing) + 1 : lead.length;
  const end = lines.findIndex((other, index) => index >= line && indentOf(other) < inside);
  const hole = claim ? `${claim[0]} by sorry` : isArm ? `${lead.trimEnd()} sorry` : `${lead}all_goals sorry`;
  return [...lines.slice(0, line - 1), hole, ...(end < 0 ? [] : lines.slice(end))].join("\n");
}
