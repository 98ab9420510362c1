import * as z from "zod";
import { clipped } from "../../text.ts";
import { type Context, type OpenClaim, prompt } from "../context.ts";
import { limits, type OutcomeOf } from "../graph.ts";
import { type Item, itemsOf, numeralsIn } from "../items.ts";
import { holds, locate, overlaps, type Range, squeezed } from "../quotes.ts";

const claimsSchema = z.strictObject({
  claims: z.array(
    z.strictObject({ quote: z.string(), text: z.string(), kind: z.enum(["equation", "value", "statement"]) }),
  ),
});

type Draft = Pick<OpenClaim, "text" | "kind" | "at" | "numerals" | "words">;

/** Each item gets a claim to itself, so that the check of one equation cannot pass for that of its neighbour. */
export function claimsOf(answer: string, extracted: z.infer<typeof claimsSchema>["claims"]): OpenClaim[] {
  const items = itemsOf(answer);
  const textOf = (at: Range) => answer.slice(...at);
  const ofItem = ({ kind, at, pieces }: Item) => ({
    kind,
    words: squeezed(textOf(at)),
    numerals: pieces.flatMap((piece) => numeralsIn(textOf(piece))),
  });
  const taken = new Set<Item>();
  const drafts = extracted.flatMap(({ quote, text, kind }): Draft[] => {
    const at = locate(answer, quote);
    if (!at) return [];
    const [item, other] = items.filter(({ pieces }) => pieces.some((piece) => overlaps(at, piece)));
    const asGiven = { text, kind, at, words: squeezed(textOf(at)), numerals: [] };
    if (!item) return [asGiven];
    if (other || !item.pieces.every((piece) => holds(at, piece)))
      return kind === "statement" ? [asGiven] : [];
    taken.add(item);
    return [{ text, at, ...ofItem(item) }];
  });
  for (const item of items.filter((one) => !taken.has(one))) {
    const text =
      item.kind === "equation"
        ? textOf(item.at)
        : `The values ${item.pieces.map(textOf).join(", ")}, as this sentence gives them`;
    drafts.push({ text, at: item.at, ...ofItem(item) });
  }
  const distinct = new Map(drafts.toReversed().map((draft) => [`${draft.kind} ${draft.at.join()}`, draft]));
  return [...distinct.values()]
    .sort((a, b) => a.at[0] - b.at[0])
    .map((draft, index) => ({
      id: `c${index + 1}`,
      ...draft,
      quote: textOf(draft.at),
      standing: "unchecked",
      evidence: [],
      planned: [],
      against: [],
    }));
}

export async function extract({ work, crew }: Context): Promise<OutcomeOf<"extract">> {
  const { question, answer = "", findings } = work;
  const { reply, shortfall } = await crew.structured("extractor", {
    ...{ system: prompt("extractor"), data: { question, answer }, schema: claimsSchema },
    faultsOf: ({ claims }) =>
      claims.length === 0
        ? ["it lists no claim"]
        : claims
            .filter(({ quote }) => !locate(answer, quote))
            .map(({ quote }) => `the answer does not hold the quote ${JSON.stringify(clipped(quote, 100))}`),
  });
  if (shortfall) findings.shortfalls.push(shortfall);
  const extracted = reply?.claims.slice(0, 2 * limits.claims) ?? [];
  // An extractor cannot drop a contradicted statement by leaving it out.
  const listed = claimsOf(answer, extracted).map(({ words }) => words);
  const dropped = work.refuted.filter(({ words }) => !listed.includes(words));
  findings.claims = claimsOf(answer, [...extracted, ...dropped]);
  for (const claim of findings.claims)
    claim.against = work.refuted.findLast(({ words }) => words === claim.words)?.calls ?? [];
  for (const claim of findings.claims.slice(limits.claims))
    claim.reason = `only the first ${limits.claims} claims are checked`;
  return "done";
}
