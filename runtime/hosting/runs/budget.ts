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
}

/** Half of what is left, at most, so that one run does not shut out the next. */
export function allowanceFor({ budget, spent }: Caller, { most, exact, first }: Need): number | Refusal {
  const left = Math.max(0, (budget ?? Number.POSITIVE_INFINITY) - spent);
  if (exact && most <= left) return most;
  if (left > 0 && !(exact && first)) return Math.min(most, Math.ceil(left / 2));
  return new Refusal(
    "budget",
    `your budget has ${counted(left, "token")} that no run has spent or reserved. ` +
      `${left > 0 ? "Lower maxTokens, end" : "End"} a live run, or ask an operator for another token.`,
  );
}
