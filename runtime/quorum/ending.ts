import type { Outcome } from "./types.ts";

export const howItEnded = ({ passed, status, stopped }: Outcome): string =>
  passed ? "passed" : stopped ? `failed at its ${stopped} limit` : `failed with status ${status}`;
