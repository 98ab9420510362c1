/** Whether a direction of attack says again what another has said. */
import { stemmer } from "stemmer";

const segmenter = new Intl.Segmenter("en", { granularity: "word" });

const termsOf = (text: string): string =>
  [...segmenter.segment(text.normalize("NFKC").toLowerCase())]
    .filter(({ isWordLike }) => isWordLike)
    .map(({ segment }) => stemmer(segment))
    .sort()
    .join(" ");

/** The index of the first of `taken` that `direction` repeats, if any. */
export function repeated(direction: string, taken: string[], _problem: string): number | undefined {
  const index = taken.map(termsOf).indexOf(termsOf(direction));
  return index < 0 ? undefined : index;
}
