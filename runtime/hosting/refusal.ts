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

export const diskIsFull = () => new Refusal("quota", "the server's disk is full. Tell an operator.");
