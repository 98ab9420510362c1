/** The equations and numbers of an answer. Code finds them, so that no model can leave one out. */
import { linksIn, trimmed } from "./links.ts";
import type { Range } from "./quotes.ts";

export interface Item {
  kind: "equation" | "value";
  /** One link of a chain of equations, or a sentence. */
  at: Range;
  /** What a quote must hold to be a quote of this item: the link, or the sentence's values. */
  pieces: Range[];
}

const environment = String.raw`\{(?:equation|align|gather|multline|eqnarray)\*?\}`;
/** None runs past the next opening of its kind, or each that is never closed would be followed to the text's end. */
const formula = new RegExp(
  [
    String.raw`\$\$(.+?)\$\$`,
    String.raw`(?<!\\)\\\[((?:[^\\]|\\[^[])+?)\\\]`,
    String.raw`(?<!\\)\\\(((?:[^\\]|\\[^(])+?)\\\)`,
    String.raw`\\begin${environment}((?:(?!\\begin${environment}).)+?)\\end${environment}`,
    String.raw`\$([^$]+)\$`,
  ].join("|"),
  "dgs",
);
const sentenceEnd = /[.!?](?=\s|$)|[。！？\n]/g;
const clauseEnd = /[.!?:;](?=\s|$)|[。！？：；，\n]/g;
/** These number or name a thing, and claim nothing. */
const label = new RegExp(
  [
    /^[ \t>#*]{0,20}(?:\(?\d{1,2}[.)、](?=[ *]*[^\s\d*])|[-+](?=\s))|^ {0,20}>|^#+ \d\.\d(?= \p{L}{4}| \p{sc=Han})/u,
    // The number in "in this case 3 levels" or "the real part 2" is no label.
    /\b(?<!\b(?:this|that|which|each|either|every|any|real|imaginary) )(?:step|eq\.?|equation|part|case) *\(?\d\d?\)?(?!\.?\d)/,
    /\b(?:using|from|into|by|in|eq\.?|equation) \(\d\d?\)/,
    /第 *\d+|步骤 *\d+|式 *[(（]\d\d?[)）]|\b[123]-?D\b|\b\d[spdf]\b/,
    /spin-\d(?:\/2)?|(?:spin|自旋) ?\d(?:\/2)?(?= ?(?:particle|system|的?粒子|系统|体系))/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gimu",
);
/** In prose: a number that is no subscript, or a constant that is given as a result. */
const numeral =
  /(?<![\dA-Za-z_])(?:\d+(?:\.\d+)?|\.\d+)|[０-９]+|[¼-¾⅐-⅞]|(?<=(?:\bis|\bare|为|是|等于) ?[-−]?)[πħ∞]/g;
/** What follows these is given as a result, as a displayed formula is. */
const copula =
  /(?:\b(?:is|are|equals?|be|gives?)(?: exactly| just| therefore)?|(?<![因作称])为|是|等于)[\s*:：]*$/i;

const blanked = (text: string, pattern: RegExp) =>
  text.replace(pattern, (whole) => "\0".repeat(whole.length));
const withoutIndices = (text: string) =>
  text.replace(
    /(?:_|\\tag|\\label)\{[^{}]*\}|_(?:\d+|[+-])|\|[^|=]{0,20}?(?:\\rangle|[⟩>])|(?:\\langle|⟨)[^|=]{0,20}?\|/g,
    " ",
  );

function split(text: string, boundary: RegExp): Range[] {
  const ends = [...[...text.matchAll(boundary)].map(({ index }) => index), text.length];
  return ends.map((end, at) => [(ends[at - 1] ?? -1) + 1, end]);
}

/** `L_z`, `x^2` or a ket names a thing. Where it is given as a result, only a lone symbol or ket does. */
function isValue(tex: string, isResult: boolean): boolean {
  const bare = withoutIndices(tex).trim();
  if (/[\d/+*-]|\\(?:[dt]?frac|sqrt|pm|times|cdot|boxed)/.test(bare.replace(/\^(?:\{[^{}]*\}|.)/g, "")))
    return true;
  const isName =
    /^(?:\\hat\b)?[ {]*(?:\\(?!pi\b|infty|hbar)[A-Za-z]+|[A-Za-z])?\}?(?:_\w|\^\\dagger)? *(?:\([a-z]\))?$/.test(
      bare,
    );
  return !isName && isResult;
}

export function itemsOf(answer: string): Item[] {
  const equations: Range[] = [];
  const values: Range[] = [];
  for (const match of answer.matchAll(formula)) {
    const inner = match.indices?.slice(1).find(Boolean) as Range;
    const links = linksIn(answer, inner, true);
    equations.push(...links);
    const before = answer.slice(Math.max(0, match.index - 30), match.index);
    const isResult = /^(?:\$\$|\\[[b])/.test(match[0]) || copula.test(before);
    if (links.length === 0 && isValue(answer.slice(...inner), isResult)) values.push(trimmed(answer, inner));
  }
  const prose = blanked(blanked(answer, formula), label);
  for (const clause of split(prose, clauseEnd)) {
    const links = linksIn(prose, clause, false);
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
    .map((written) => /[1-9](?:\d*[1-9])?/.exec(written.replace(".", ""))?.[0] ?? "")
    .filter(({ length }) => length > 1);
