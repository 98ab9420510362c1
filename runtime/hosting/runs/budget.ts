/** What an attempt may spend. It is charged to the token in full at the start, so attempts side by side cannot overdraw. */
import { counted } from "../../text.ts";
import { Refusal } from "../refusal.ts";
import type { Caller } from "../shapes.ts";

export interface Need {
  /** What the run may still spend. */
  most: number;
  /** The request named it. */
  exact: boolean;
  first: boolean;
  /** The last attempt could not pay for even one request. */
  starved: boolean;
}

/** Half of what is left, so that one run does not shut out the next. Where half has proved too little, all of it. */
export function allowanceFor(
  { budget, spent }: Caller,
  { most, exact, first, starved }: Need,
): number | Refusal {
  const left = Math.max(0, (budget ?? Number.POSITIVE_INFINITY) - spent);
  if (exact && most <= left) return most;
  if (left > 0 && !(exact && first)) return Math.min(most, starved ? left : Math.ceil(left / 2));
  return new Refusal(
    "budget",
    `your budget has ${counted(left, "token")} that no run has spent or reserved. ` +
      `${left > 0 ? "Lower maxTokens, end" : "End"} a live run, or ask an operator to raise it.`,
  );
}
