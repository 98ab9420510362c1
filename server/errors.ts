/** Every refusal has one shape. */
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Logger } from "pino";
import { Refusal, type RefusalCode } from "../runtime/hosting/refusal.ts";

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

export function answerError(error: Error, context: Context, log: Logger): Response {
  const { message } = error;
  if (error instanceof Refusal)
    return context.json({ error: { code: error.code, message } }, statusOf[error.code]);
  if (error instanceof HTTPException)
    return context.json({ error: { code: "invalid", message } }, error.status);
  log.error({ err: error }, "a request failed");
  return context.json(
    { error: { code: "failed", message: "the server failed. Its log has the cause." } },
    500,
  );
}
