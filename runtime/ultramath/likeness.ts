/** Whether a direction of attack says again what another has said. In doubt it does not, since a refusal costs more. */
import { stemmer } from "stemmer";
import { decisive, directional, filler, phrases, synonyms, unstemmed } from "./wording.ts";

const segmenter = new Intl.Segmenter("en", { granularity: "word" });

const meanings = new Map(
  synonyms.flatMap((line) => {
    const words = line.split("|").map(stemmer);
    return words.map((word) => [word, words[0] ?? word] as const);
  }),
);
const fillers = new Set(filler.map(stemmer));
const directed = new Set(directional.map(stemmer));
const decisives = new Set(decisive.map(stemmer));

const commands: Record<string, string> = {
  ...{ le: "≤", leq: "≤", ge: "≥", geq: "≥", ne: "≠", neq: "≠", lt: "<", gt: ">", cdot: "*", times: "*" },
  ...{ alpha: "α", beta: "β", epsilon: "ε", varepsilon: "ε", delta: "δ", pi: "π", infty: "∞", to: "→" },
};
const layout = /^(?:left|right|text\w*|math\w+|emph|operatorname|displaystyle|q?quad)$/;

/** Cyrillic and Greek letters that pass for Latin ones. */
const [disguised, undisguised] = ["аеорсухіѕјονι", "aeopcyxisjovi"];
const unmasked = (word: string) =>
  /[a-z]{2}/.test(word)
    ? word.replace(/./g, (letter) => undisguised[disguised.indexOf(letter)] ?? letter)
    : word;

const cleaned = (text: string): string =>
  text
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .normalize("NFKC")
    .replace(/\\([a-zA-Z]+)/g, (_, name: string) =>
      layout.test(name) ? " " : ` ${Object.hasOwn(commands, name) ? commands[name] : name} `,
    )
    .toLowerCase()
    .replace(/\p{L}+/gu, unmasked)
    .replace(/[‘’]/g, "'")
    .replace(/[‐-―−]/g, "-")
    .replace(/<=|>=|!=/g, (sign) => ({ "<=": "≤", ">=": "≥" })[sign] ?? "≠")
    .replace(/\s+/g, " ");

/** A number or a variable, as against a word. */
const operand = String.raw`(?:\d+(?:\.\d+)?[a-zα-ω]?|[a-zα-ω]\d*)(?![a-zα-ω])`;
const formula = new RegExp(
  String.raw`(?<![a-zα-ω\d])(?:(?<![^ (])-)?${operand}(?:[ ()]{0,3}[-+*/^_=<>≤≥≠|][-( ]{0,3}${operand})*|[\p{Sm}]`,
  "gu",
);
const isSymbol = (term: string) => /^[a-zα-ω]$|[\d\p{Sm}^_/*-]/u.test(term);

function wordsOf(text: string): string[] {
  // A formula is one term, so that `a < b` is not `b < a`.
  const marked = text.replace(/[${}]/g, "").replace(formula, (found) => `\n${found.replace(/[ ()]/g, "")}\n`);
  return marked.split("\n").flatMap((piece, at) => {
    if (at % 2 === 1) return piece;
    return [...segmenter.segment(piece.replace(/[_.:]/g, " "))].flatMap((it) =>
      it.isWordLike || /\p{So}/u.test(it.segment) ? it.segment : [],
    );
  });
}

/** Russian inflects by endings, and the stemmer is for English. */
const stemOf = (word: string) =>
  meanings.get(stemmer(word)) ??
  stemmer(word).replace(/(?<=[а-я]{4})(?:ами|ями|ого|ому|ыми|[аеиоуыюя]{1,2}[ймх]?|ть)$/, "");

/** What a text says, in order. */
function termsOf(text: string): string[] {
  const rephrased = phrases
    .reduce((all, [pattern, meaning]) => all.replace(pattern, meaning), cleaned(text))
    // Before a word, these two are English, unless they follow what names a variable.
    .replace(
      /(?<!\b(?:on|over|of|in|mod|modulo|fix|variable|index) |[-+*/^_=<>≤≥≠|] ?|\S)[ai] (?=\$|[a-z]{2})/g,
      "",
    )
    .replace(/\b(on|over|of|in) a (?!(?:and|or|then|with|to|for|by|using|first)\b)(?=[a-z]{2})/g, "$1 ");
  return wordsOf(rephrased).flatMap((word) => {
    const singular = word.replace(/s$/, "");
    if (unstemmed.includes(singular)) return singular;
    return fillers.has(stemmer(word)) ? [] : stemOf(word);
  });
}

/** What stays together when a sentence is turned round: a "not" and its object, or a symbol and its role. */
function pairsOf(terms: string[]): string[] {
  const hasSeveral = new Set(terms.filter(isSymbol)).size > 1;
  return terms.flatMap((term, at) => {
    if (term === "not") return `not ${terms[at + 1]}`;
    return isSymbol(term) && hasSeveral ? `${terms[at - 1]} ${term}` : [];
  });
}

/** "Reduce this to that" has the same words as its converse. */
function isConverse(fresh: string[], old: string[]): boolean {
  if (!fresh.some((term) => directed.has(term))) return false;
  const orderIn = (terms: string[], others: string[]) =>
    `${[...new Set(terms)].filter((term) => others.includes(term) && !directed.has(term))}`;
  return orderIn(fresh, old) !== orderIn(old, fresh);
}

function isRepeat(fresh: string[], old: string[], isProblems: (term: string) => boolean): boolean {
  const [ours, theirs] = [new Set(fresh), new Set(old)];
  const shared = [...ours].filter((term) => theirs.has(term));
  const [added, dropped] = [ours, theirs].map((terms) =>
    [...terms].filter((term) => !shared.includes(term)),
  ) as [string[], string[]];
  const differing = [...added, ...dropped];
  if (differing.some((term) => isSymbol(term) || decisives.has(term))) return false;
  if (isConverse(fresh, old)) return false;
  const [ourPairs, theirPairs] = [pairsOf(fresh), pairsOf(old)];
  if (
    ourPairs.some((pair) => !theirPairs.includes(pair)) &&
    theirPairs.some((pair) => !ourPairs.includes(pair))
  )
    return false;
  if (differing.length === 0) return true;
  // One word in place of another may be the whole point.
  if (added.length > 0 && dropped.length > 0) return false;
  // So one only adds to the other. The problem's own words add little, and a long direction bears a few more.
  const telling = shared.filter((term) => !isProblems(term)).length;
  const news = differing.filter((term) => !isProblems(term)).length;
  return telling > 0 && news <= telling / 6;
}

const bareOf = (text: string) => wordsOf(cleaned(text)).map(stemmer).sort().join(" ");

/** The index of the first of `taken` that `direction` repeats, if any. */
export function repeated(direction: string, taken: string[], problem: string): number | undefined {
  let problems: Set<string> | undefined;
  function isProblems(term: string): boolean {
    // In a long text nearly any word occurs, so only its opening counts as the problem's own words.
    problems ??= new Set(termsOf(problem.slice(0, 2000)));
    return problems.has(term);
  }
  const fresh = termsOf(direction);
  const index = taken.findIndex((other) => {
    const old = termsOf(other);
    // Where all is filler, the filler is all there is to compare.
    if (fresh.length === 0 && old.length === 0) return bareOf(direction) === bareOf(other);
    return isRepeat(fresh, old, isProblems);
  });
  return index < 0 ? undefined : index;
}
