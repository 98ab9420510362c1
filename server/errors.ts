/** Every refusal has one shape. */
import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Base } from "../runtime/hosting/base.ts";
import { jsonWithout } from "../runtime/hosting/keys.ts";
import { ifDiskIsFull, Refusal, type RefusalCode } from "../runtime/hosting/refusal.ts";
import type { Env } from "./route.ts";

const statusOf: Record<RefusalCode, ContentfulStatusCode> = {
  invalid: 400,
  unauthorized: 401,
  budget: 402,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  limit: 429,
  unavailable: 503,
  quota: 507,
};

/** For what HTTP can say more exactly than the code does. */
export class HttpRefusal extends Refusal {
  readonly status: ContentfulStatusCode;
  readonly headers: Record<string, string>;
  constructor(code: RefusalCode, message: string, { status = statusOf[code], headers = {} } = {}) {
    super(code, message);
    this.status = status;
    this.headers = headers;
  }
}

const usualHeaders: Partial<Record<RefusalCode, Record<string, string>>> = {
  unauthorized: { "WWW-Authenticate": 'Bearer realm="nucleus"' },
  limit: { "Retry-After": "5" },
};

export function describeRefusal(refusal: Refusal) {
  const { code, message } = refusal;
  const exact = refusal instanceof HttpRefusal ? refusal : undefined;
  return {
    status: exact?.status ?? statusOf[code],
    headers: { "Content-Type": "application/json", ...usualHeaders[code], ...exact?.headers },
    body: { error: { code, message } },
  };
}

export function answerError(error: Error, context: Context<Env>, base: Base): Response {
  const { log, keys } = base;
  if (error instanceof Refusal) {
    const { status, headers, body } = describeRefusal(error);
    context.set("refused", error.code);
    return context.body(jsonWithout(keys(), body), status, headers);
  }
  const full = ifDiskIsFull(error);
  if (full) {
    log.error({ err: error }, "the disk is full");
    return answerError(full, context, base);
  }
  // Work that was given up because its client left is no fault of the server's.
  log[context.env.outgoing.destroyed ? "debug" : "error"]({ err: error }, "a request failed");
  return context.json(
    { error: { code: "failed", message: "the server failed. Its log has the cause." } },
    500,
  );
}
