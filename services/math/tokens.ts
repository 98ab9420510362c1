/** Cuts an expression's text into tokens, under one spelling for each thing that people type in several ways. */
import { NucleusError } from "../../sdk/errors.ts";

export interface Token {
  kind: "number" | "name" | "sign";
  text: string;
  /** White space comes before it. */
  spaced: boolean;
}

export function refuse(advice: string): never {
  throw new NucleusError("invalid", advice);
}

const greekNames =
  "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma sigma tau upsilon phi chi psi omega";
const letters = new Map([
  ...greekNames.split(" ").flatMap((name, at): [string, string][] => [
    [String.fromCharCode(0x3b1 + at), name],
    [String.fromCharCode(0x391 + at), name.replace(/./, (first) => first.toUpperCase())],
  ]),
  ["ħ", "hbar"],
]);
const spellings = new Map(
  Object.entries({
    ...{ "−": "-", "–": "-", "·": "*", "⋅": "*", "∙": "*", "×": "*", "∗": "*", "÷": "/", "**": "^" },
    ...{ "∞": "oo", inf: "oo", infinity: "oo", Infinity: "oo" },
  }),
);

const advice: [RegExp, string][] = [
  [/[\\$]/, "LaTeX is not read. Write plain text, such as sqrt(hbar/(2*m*omega))*(a + dag(a))"],
  [
    /[⟨⟩〈〉]|\|[^|]*>|<[^<]*\|/,
    "kets and bras are not read. Give a state as a list, such as [1, 0], or use the tool for Fock-state moments",
  ],
  [/\|/, "write abs(x) for |x|"],
  [/[{}]/, "braces are not read. Write x^(n+1), a_12, or anticommutator(a, b)"],
  [/[=≈<>≤≥≠]/, "an expression holds no = or <. Give one side, and the other as the claim"],
  [/⊗/, "write kron(a, b) for a tensor product"],
  [/±/, "give each sign of ± in a call of its own"],
];

/** Scripts come first, since NFKC would turn x² into x2. */
const normalised = (text: string) =>
  text
    .replace(/[⁺⁻]?[⁰¹²³⁴-⁹]+/g, (raised) => `^${raised} `)
    .replace(/_?([₀-₉₊₋]+)/g, "_$1")
    .replace(/[¼-¾⅐-⅞]/g, (part) => `(${part.normalize("NFKC").replace("⁄", "/")})`)
    .normalize("NFKC")
    .replace(/\^\s*(?:†|dag(?:ger)?\b|\(\s*(?:†|dag(?:ger)?)\s*\))/g, "†");

const greek = "[Α-ΡΣ-Ωα-ωħ]";
const plain = String.raw`(?!${greek})\p{L}`;
const subscripts = String.raw`(?:_(?:[-+−]|${greek}|(?:${plain}|\d)+))*`;
/** A Greek letter stands alone, so ħω is a product. Δx and σx are names. */
const name = String.raw`(?:(?:Δ[A-Za-z]|σ[xyz])(?![A-Za-z])|${greek}\d*|${plain}(?:${plain}|\d)*)${subscripts}`;
const number = String.raw`(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?`;
const token = new RegExp(String.raw`(\s*)(?:(${number})|(${name})|(\*\*|!!|\S))`, "guy");

const nameOf = (text: string) =>
  text
    .replace(/^([Δσ])(?=[A-Za-z])/, "$1_")
    .replace(/_\+/g, "_plus")
    .replace(/_[-−]/g, "_minus")
    .replace(/./gu, (letter) => letters.get(letter) ?? letter);

const largestExponent = 1000;

function numberOf(text: string): string {
  const [digits = "", exponent] = text.toLowerCase().split("e");
  if (Math.abs(Number(exponent)) > largestExponent)
    refuse(`the exponent of a number may be at most ${largestExponent}`);
  const whole = digits.replace(/^\./, "0.").replace(/\.$/, "");
  return exponent === undefined ? whole : `${whole}e${Number(exponent)}`;
}

export function tokensOf(given: string): Token[] {
  const text = normalised(given);
  for (const [pattern, what] of advice) if (pattern.test(text)) refuse(what);
  return [...text.matchAll(token)].map(([, space, digits, word, sign = ""]): Token => {
    const spaced = space !== "";
    if (digits) return { kind: "number", text: numberOf(digits), spaced };
    const spelt = word ? nameOf(word) : sign;
    return { kind: word || sign === "∞" ? "name" : "sign", text: spellings.get(spelt) ?? spelt, spaced };
  });
}
