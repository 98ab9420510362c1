/** The equations and numbers of an answer. Code finds them, so that no model can leave one out. */
import type { Range } from "./quotes.ts";

export interface Item {
  kind: "equation" | "value";
  /** One link of a chain of equations, or a sentence. */
  at: Range;
  /** What a quote must hold to be a quote of this item: the link, or the sentence's values. */
  pieces: Range[];
}

const formula =
  /\$\$(.+?)\$\$|\\\[(.+?)\\\]|\\\((.+?)\\\)|\\begin\{(?:equation|align|gather|multline|eqnarray)\*?\}(.+?)\\end\{(?:equation|align|gather|multline|eqnarray)\*?\}|\$([^$]+)\$/dgs;
const relationCommand =
  /^\\(?:approx|equiv|neq?|leq?|geq?|leqslant|geqslant|simeq|sim|propto|cong|ll|gg|lt|gt)$/;
const token =
  /\\(?:begin|end)\{\w+\*?\}|\\[A-Za-z]+|\\.|\|[\w+\-↑↓,/ ]{1,12}>|<[\w+\-↑↓,/ ]{1,12}\||[-=]>|[<>!]=|:=|./gs;
const startsPart =
  /^\\(?:begin|end)\{(?:aligned|gathered|split|cases)\}|^\\(?:q?quad|Rightarrow|implies|iff)$|^(?:\\\\|[,;，；⇒]|=>)$/;
const sentenceEnd = /[.!?](?=\s|$)|[。！？\n]/g;
const clauseEnd = /[.!?:;](?=\s|$)|[。！？：；，\n]/g;
/** These number or name a thing, and claim nothing. */
const label =
  /^[ \t>#*]{0,20}(?:\(?\d+[.)、](?!\d)|[-+](?=\s))|^ {0,20}>|\b(?:step|eq\.?|equation|part|case) *\(?\d+\)?|第 *\d+|步骤 *\d+|(?:spin|自旋)[- ]?\d(?:\/2)?|\b[123]-?D\b|\b\d[spdf]\b/gim;
/** In prose: a number that is no subscript. */
const numeral = /(?<![\dA-Za-z_.])\d+(?:\.\d+)?|[½¼¾⅓⅔]/g;

const blanked = (text: string, pattern: RegExp) =>
  text.replace(pattern, (whole) => "\0".repeat(whole.length));
const withoutIndices = (text: string) =>
  text.replace(/_\{[^{}]*\}|_\d+|\|[^|]{0,20}?(?:\\rangle|[⟩>])|(?:\\langle|⟨)[^|]{0,20}?\|/g, " ");

function trimmed(text: string, [start, end]: Range): Range {
  const piece = text.slice(start, end);
  const lead = /^[\s&*]*/.exec(piece)?.[0].length ?? 0;
  return [start + lead, Math.max(start + lead, start + piece.replace(/[\s&*.,\\]{1,100}$/, "").length)];
}

/** `a = b = c` gives `a = b` and `b = c`. A sign inside brackets, as under a sum, belongs to its expression. */
function linksIn(text: string, [start, end]: Range): Range[] {
  const links: Range[] = [];
  let [depth, left, hidden] = [0, start, false];
  let sign: Range | undefined;
  function close(at: number): void {
    if (sign) links.push(trimmed(text, [left, at]));
  }
  for (const { 0: piece, index } of text.slice(start, end).matchAll(token)) {
    const [from, to] = [start + index, start + index + piece.length];
    const isSign = /^(?:[=≈≠≤≥≡∝<>＝]|[<>!:]=)$/.test(piece) || relationCommand.test(piece);
    if (startsPart.test(piece) && depth === 0) {
      // A line that begins with a sign goes on with the chain.
      if (piece === "\\\\" && /^\s*&?\s*(?:=|\\approx)/.test(text.slice(to, to + 40))) continue;
      close(from);
      [left, sign] = [to, undefined];
    } else if (/^(?:[([{⟨]|\\\{|\\langle|\\begin\{.*)$/.test(piece)) depth++;
    else if (/^(?:[)\]}⟩]|\\\}|\\rangle|\\end\{.*)$/.test(piece)) depth = Math.max(0, depth - 1);
    else if (isSign && depth > 0) hidden = true;
    else if (isSign) {
      close(from);
      [left, sign] = [sign?.[1] ?? left, [from, to]];
    }
  }
  close(end);
  // A bracket that never closes, or one around the whole, must not hide an equation.
  return hidden && (depth > 0 || links.length === 0) ? [trimmed(text, [start, end])] : links;
}

function split(text: string, boundary: RegExp): Range[] {
  const ends = [...[...text.matchAll(boundary)].map(({ index }) => index), text.length];
  return ends.map((end, at) => [(ends[at - 1] ?? -1) + 1, end]);
}

/** A lone symbol, such as `L_z`, `x^2` or a ket, names a thing. */
const isValue = (tex: string) =>
  /[\d/+*-]|\\(?:[dt]?frac|sqrt|pm|times|cdot)/.test(withoutIndices(tex).replace(/\^(?:\{[^{}]*\}|.)/g, ""));

export function itemsOf(answer: string): Item[] {
  const equations: Range[] = [];
  const values: Range[] = [];
  for (const match of answer.matchAll(formula)) {
    const inner = match.indices?.slice(1).find(Boolean) as Range;
    const links = linksIn(answer, inner);
    equations.push(...links);
    if (links.length === 0 && isValue(answer.slice(...inner))) values.push(trimmed(answer, inner));
  }
  const prose = blanked(blanked(answer, formula), label);
  for (const clause of split(prose, clauseEnd)) {
    const links = linksIn(prose, clause);
    equations.push(...links);
    for (const { 0: number, index } of prose.slice(...clause).matchAll(numeral)) {
      const at = clause[0] + index;
      if (!links.some(([start, end]) => start <= at && at < end)) values.push([at, at + number.length]);
    }
  }
  values.sort((a, b) => b[0] - a[0]);
  const ofSentences = split(prose, sentenceEnd).flatMap((sentence): Item[] => {
    const pieces: Range[] = [];
    while ((values.at(-1)?.[0] ?? sentence[1]) < sentence[1]) pieces.push(values.pop() as Range);
    return pieces.length > 0 ? [{ kind: "value", at: trimmed(answer, sentence), pieces }] : [];
  });
  return [...equations.map((at): Item => ({ kind: "equation", at, pieces: [at] })), ...ofSentences].sort(
    (a, b) => a.at[0] - b.at[0],
  );
}

/** Those with two digits or more, apart from zeros at either end. Shorter ones are too easily written another way. */
export const numeralsIn = (text: string): string[] =>
  (
    withoutIndices(text)
      .replace(/\\[dt]?frac *\d *\d?/g, " ")
      .replace(/(?<=\d)(?:,|\{,\}|\\,)(?=\d{3}\b)/g, "")
      .match(/\d+(?:\.\d+)?/g) ?? []
  )
    .map((written) => written.replace(".", "").replace(/^0+|0+$/g, ""))
    .filter(({ length }) => length > 1);
