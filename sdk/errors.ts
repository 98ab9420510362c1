/** The first seven are the kernel's, in the order that it checks them. */
export const errorCodes = [
  "bad_handle",
  "revoked",
  "expired",
  "invalid",
  "denied",
  "exhausted",
  "rejected",
  "not_found",
  "exists",
  "limit",
  "timeout",
  "cancelled",
  "unavailable",
  "unknown_outcome",
  "failed",
] as const;

export type ErrorCode = (typeof errorCodes)[number];

/** What a call throws. A handler that throws one gives its caller the same code. */
export class NucleusError extends Error {
  override readonly name = "NucleusError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }

  // A module's bundle and the guest stub each hold a copy of this class.
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof Error && value.name === "NucleusError";
  }
}

export interface Failure {
  ok: false;
  code: ErrorCode;
  message: string;
}

export type Outcome = { ok: true; value?: unknown } | Failure;

export const failure = (code: ErrorCode, message: string): Failure => ({ ok: false, code, message });

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Any error that carries one of our codes keeps it; the rest are `failed`. */
export function failureOf(error: unknown): Failure {
  const claimed = error instanceof Error && "code" in error ? error.code : undefined;
  return failure(errorCodes.find((code) => code === claimed) ?? "failed", messageOf(error).slice(0, 2048));
}

/** The `ENOENT` of an error from Node's file system or process calls. */
export function errnoOf(error: unknown): string | undefined {
  if (!(error instanceof Error && "errno" in error && "code" in error)) return undefined;
  // Node has no name for this one.
  return error.errno === -122 ? "EDQUOT" : String(error.code);
}

/** Gives nothing if `act` throws. */
export function ifPossible<Result>(act: () => Result): Result | undefined {
  try {
    return act();
  } catch {
    return undefined;
  }
}
