/** Cuts a formula, or a clause of prose, into its equations. */
import type { Range } from "./quotes.ts";

const relation =
  /^(?:[=≈≠≤≥≡∝<>＝≃≅∼≪≫⩽⩾≲≳]|[<>!:]=|\\(?:approx|equiv|neq?|leq?|geq?|leqslant|geqslant|simeq|sim|propto|cong|ll|gg|lt|gt|lesssim|gtrsim|doteq|coloneqq|triangleq))$/;
/** A subscript, a ket and a number such as 1,024 are one token each, so that nothing in them cuts. */
const token =
  /\\(?:begin|end)\{\w+\*?\}|\\(?:left|right)[<>]|\\\\\[[\w.-]{1,8}\]|\\[A-Za-z]+|\\.|_\{[^{}]*\}|\d,\d{3}\b|<[\w^|]{1,16}>|\|[\w+\-↑↓,/ ]{1,12}>|<[\w+\-↑↓,/ ]{1,12}\||[-=]>|[<>!]=|:=|./gs;
const separator =
  /^\\(?:begin|end)\{(?:aligned|gathered|split|array)\}|^\\(?:q?quad|(?:Long(?:left)?r|Leftr|R)ightarrow|implies|iff)$|^\\\\|^(?:[,;，；⇒]|=>)$/;

/** What lies between two separators. */
interface Part {
  at: Range;
  signs: Range[];
  /** It has a sign inside brackets. */
  hides: boolean;
}

export function trimmed(text: string, [start, end]: Range): Range {
  const piece = text.slice(start, end);
  const lead = /^(?:[\s&*]|\\[;,])*/.exec(piece)?.[0].length ?? 0;
  const kept = piece.replace(/(?:[\s&*.,\\]|\\;){1,100}$/, "").length;
  return [start + lead, Math.max(start + lead, start + kept)];
}

function partsOf(text: string, [start, end]: Range): Part[] {
  const parts: Part[] = [];
  let [depth, part]: [number, Part] = [0, { at: [start, end], signs: [], hides: false }];
  for (const { 0: piece, index } of text.slice(start, end).matchAll(token)) {
    const [from, to] = [start + index, start + index + piece.length];
    if (separator.test(piece)) {
      if (depth > 0) continue;
      parts.push({ ...part, at: [part.at[0], from] });
      part = { at: [to, end], signs: [], hides: false };
    } else if (/^(?:[([{⟨]|\\\{|\\langle|\\begin\{.*)$/.test(piece)) depth++;
    else if (/^(?:[)\]}⟩]|\\\}|\\rangle|\\end\{.*)$/.test(piece)) depth = Math.max(0, depth - 1);
    else if (relation.test(piece) && depth > 0) part.hides = true;
    else if (relation.test(piece)) part.signs.push([from, to]);
  }
  return [...parts, part];
}

/** In a formula, a part with no left side or no sign goes on with its neighbour: a new line, a unit, the rest of a list. */
function joined(text: string, parts: Part[]): Part[] {
  const kept: Part[] = [];
  for (const part of parts) {
    const [from, to] = trimmed(text, part.at);
    if (from === to) continue;
    const [last, [sign]] = [kept.at(-1), part.signs];
    const standsAlone = sign ? sign[0] > from : part.hides;
    if (!last || (standsAlone && (last.hides || last.signs.length > 0))) kept.push(part);
    else {
      last.at = [last.at[0], part.at[1]];
      last.signs.push(...part.signs);
      last.hides ||= part.hides;
    }
  }
  return kept;
}

/** `a = b = c` gives `a = b` and `b = c`. If a formula has any link, its links cover all of it. */
export function linksIn(text: string, range: Range, isFormula: boolean): Range[] {
  const parts = partsOf(text, range);
  return (isFormula ? joined(text, parts) : parts).flatMap(({ at, signs, hides }) => {
    if (signs.length > 0)
      return signs.map((_, n) => trimmed(text, [signs[n - 1]?.[1] ?? at[0], signs[n + 1]?.[0] ?? at[1]]));
    if (!hides) return [];
    const [from, to] = trimmed(text, at);
    const isBoxed = /^\\boxed\{(?!.*\\boxed).*\}$/s.test(text.slice(from, to));
    return isBoxed ? linksIn(text, [from + "\\boxed{".length, to - 1], true) : [[from, to]];
  });
}
