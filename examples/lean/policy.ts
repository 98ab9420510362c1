/** A policy for `nucleus prove --policy`: the deepest goals first. It runs with no handles. */
interface Round {
  options: { depth: number; tries: number }[];
  slots: number;
}

export default ({ args: { options, slots } }: { args: Round }): number[] =>
  options
    .map((option, place) => ({ ...option, place }))
    .sort((a, b) => a.tries - b.tries || b.depth - a.depth)
    .slice(0, slots)
    .map(({ place }) => place);
