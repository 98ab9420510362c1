import type { Answer } from "./types.ts";

export const languageNames = { en: "English", zh: "Chinese" } as const;

/** By its words outside formulas. Nothing if it has too few to tell. */
export function languageOf(text: string): Answer["language"] | undefined {
  const prose = text.replace(/\$\$.*?\$\$|\$[^$]*\$|\\\[.*?\\\]|\\\(.*?\\\)|\\[A-Za-z]+/gs, " ");
  const han = prose.match(/\p{Script=Han}/gu)?.length ?? 0;
  // A name that touches an operator or a call's bracket is part of a formula in plain text.
  const words = prose.match(/(?<![\w/^+=]|\w[(*]|\)\*)[A-Za-z]{3,}(?![\w(/^+=]|\*[\w(])/g)?.length ?? 0;
  if (han > 0 && han >= words) return "zh";
  return words >= 3 ? "en" : undefined;
}
