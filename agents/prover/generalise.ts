/** A goal that is stuck may be easier when it says more: a subterm becomes a variable, or hypotheses go. */
import type { Desk, Found } from "./desk.ts";
import { mentions } from "./interface.ts";
import { callsIn } from "./terms.ts";

export function generalise(desk: Desk): Promise<Found> {
  const { claims, target, hypotheses, context } = desk;
  let fresh = "y";
  while (context.some(({ name }) => name === fresh)) fresh += "'";
  // Only an argument of something else: with the outermost call gone, nothing would be left to reason about.
  const repeated = callsIn(desk, target)
    .map(({ call }) => call)
    .filter(
      (call) => claims.split(call).length > 2 && (target.includes(`(${call}`) || target.includes(`${call}.`)),
    );
  const unused = desk.variables.map(({ name }) => `try clear ${name}`);
  const dropped = hypotheses.length > 0 ? [`clear ${hypotheses.map(({ name }) => name).join(" ")}`] : [];
  const ways = repeated.slice(0, 3).flatMap((call) => {
    const step = `generalize ${call} = ${fresh} at *`;
    const gone = unused.filter((_, index) => mentions(call, desk.variables[index]?.name ?? ""));
    return [[step, ...gone], ...dropped.map((drop) => [drop, step, ...gone])];
  });
  return desk.sketches(
    [...ways, ...dropped.map((drop) => [drop])].map((steps) => [...steps, "sorry"].join("\n")),
  );
}
