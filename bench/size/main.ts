/** Each job at a usual size and at ten times that, so that the figure is how its cost grows. */
import { holdConversation } from "./conversation.ts";
import { workOnRepository } from "./repository.ts";
import { searchTree } from "./search.ts";
import type { Cost } from "./stage.ts";

const jobs = [
  { unit: "files", usual: 10_000, run: workOnRepository },
  { unit: "turns", usual: 200, run: holdConversation },
  { unit: "goals", usual: 1000, run: searchTree },
];

/** The same numbers in every run. */
function steady(): () => number {
  let drawn = 0;
  return () => (++drawn * Math.SQRT2) % 1;
}

export async function measureSizes() {
  const results = [];
  for (const { unit, usual, run } of jobs) {
    const { costs: small } = await run(usual, steady());
    const { costs: large } = await run(10 * usual, steady());
    results.push({
      unit,
      usual,
      steps: small.map((one, at) => ({ usual: one, tenTimes: large[at] as Cost })),
    });
  }
  return results;
}

export function sizeTable(results: Awaited<ReturnType<typeof measureSizes>>): string[][] {
  const count = (number: number) => number.toLocaleString("en");
  return results.flatMap(({ unit, usual, steps }) => [
    ["Step", `${count(usual)} ${unit}`, `${count(10 * usual)} ${unit}`, "Growth", "Peak memory of each"],
    ...steps.map(({ usual: small, tenTimes: large }) => [
      ...[small.step, `${small.seconds.toFixed(2)} s`, `${large.seconds.toFixed(2)} s`],
      `${(large.seconds / small.seconds).toFixed(1)}×`,
      `${small.peakMb.toFixed(0)} and ${large.peakMb.toFixed(0)} MB`,
    ]),
  ]);
}
