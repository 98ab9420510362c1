/** What a command is told when a call fails. */
import { Buffer } from "node:buffer";
import { STATUS_CODES } from "node:http";
import { type ErrorCode, failureOf } from "../../sdk/errors.ts";

const statuses: Partial<Record<ErrorCode, number>> = {
  ...{ denied: 403, revoked: 403, expired: 403, exhausted: 403, rejected: 403 },
  ...{ invalid: 400, limit: 503, timeout: 504 },
};

/** Many programs show only the reason after the status, so that names the missing grant too. */
export function refusalOf(error: unknown, target?: string) {
  const { code, message } = failureOf(error);
  const status = statuses[code] ?? 502;
  const missing = code === "denied" && target && URL.parse(target)?.host;
  const reason = missing ? `Missing grant: host ${missing}` : (STATUS_CODES[status] ?? "");
  const body = `nucleus: ${message}.${missing ? ` The missing grant is "host ${missing}".` : ""}\n`;
  const headers = {
    "content-type": "text/plain; charset=utf-8",
    "content-length": Buffer.byteLength(body),
    connection: "close",
  };
  return { status, reason, headers, body };
}
