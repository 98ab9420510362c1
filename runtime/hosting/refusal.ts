import { SetupError } from "../errors.ts";

export const refusalCodes = [
  ...["invalid", "unauthorized", "budget", "forbidden", "not_found"],
  ...["conflict", "too_large", "limit", "unavailable", "quota"],
] as const;
export type RefusalCode = (typeof refusalCodes)[number];

/** Why a request to the server is not carried out. The message says what to do, and names no path of the host. */
export class Refusal extends Error {
  readonly code: RefusalCode;
  constructor(code: RefusalCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** Gives the refusal for a write that found no room, and nothing for any other fault. */
export function ifDiskIsFull(error: unknown): Refusal | undefined {
  // A database that cannot be opened has the system's code only in its message. Node has only a number for EDQUOT.
  const said = error instanceof SetupError ? error.message : Object(error).code;
  if (/\b(ENOSPC|EDQUOT|system error -122|SQLITE_FULL)\b/.test(said))
    return new Refusal("quota", "the server's disk is full. Tell an operator.");
  return undefined;
}
