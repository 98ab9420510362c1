/** What can go wrong with one request, and how a person is told of it. */
import * as z from "zod";
import { type ErrorCode, NucleusError } from "../../sdk/errors.ts";
import type { Target } from "./target.ts";
import { isObject, withoutKey } from "./text.ts";

type Kind = "unreachable" | "refused" | "broken" | "silent" | "garbled";

/** Its `message` is ours. What the server wrote may hold the key, so it leaves only through `describeFault`. */
export class Fault extends Error {
  readonly kind: Kind;
  status?: number;
  headers?: Headers;
  /** All that the server wrote, or the system's error code. */
  words = "";
  /** The part of that to show. */
  quote = "";

  constructor(
    kind: Kind,
    message: string,
    more?: Partial<Pick<Fault, "status" | "headers" | "words" | "quote">>,
  ) {
    super(message);
    this.kind = kind;
    Object.assign(this, more);
  }
}

export const unreachable = (code: string) =>
  new Fault("unreachable", `cannot be reached (${code})`, { words: code });
export const brokenOff = (how: string) => new Fault("broken", `broke off its reply (${how})`);
export const garbled = (quote: string) =>
  new Fault("garbled", "sent something that is not a reply", { quote });

const errorSchema = z.object({
  message: z.string().optional().catch(undefined),
  type: z.string().optional().catch(undefined),
  code: z.coerce.number().min(400).max(599).optional().catch(undefined),
  // OpenRouter's own message is only "Provider returned error".
  metadata: z.object({ raw: z.string() }).optional().catch(undefined),
});

/** With no `status`, the error came inside a reply that had begun with 200. */
export function refusalOf(body: unknown, status?: number, headers?: Headers): Fault {
  const inner = isObject(body) && body.error ? body.error : body;
  const words = typeof inner === "string" ? inner : JSON.stringify(inner ?? "");
  const { message = words, type, code, metadata } = errorSchema.safeParse(inner).data ?? {};
  return new Fault("refused", status ? `answered ${status}` : "reported an error", {
    status: status ?? code ?? (type === "invalid_request_error" ? 400 : 500),
    quote: headers?.get("location") ?? [message, metadata?.raw].filter(Boolean).join(": "),
    ...{ headers, words },
  });
}

/** Whether the same request could succeed later. */
export function mayPass({ kind, status = 0, words }: Fault): boolean {
  if (kind === "unreachable")
    return /^E(?:CONNREFUSED|TIMEDOUT|AI_AGAIN|HOSTUNREACH|NETUNREACH)$/.test(words);
  if (kind !== "refused") return kind !== "garbled";
  if (status === 429) return !words.includes("insufficient_quota");
  return status === 408 || status === 409 || (status >= 500 && status !== 501);
}

function adviceFor({ kind, status = 0, words }: Fault, { name, key, keyEnv, keyFile }: Target): string {
  if (kind === "silent") return 'If it is only slow, raise "readTimeoutMs"';
  if (kind === "garbled") return 'Check "baseUrl", which usually ends in /v1, and "api"';
  if (kind === "unreachable") {
    if (/CERT|SIGNATURE/.test(words))
      return "Its certificate is not trusted. Name a private authority's in NODE_EXTRA_CA_CERTS";
    return 'Check that the server is running, and that "baseUrl" is right';
  }
  if (status >= 300 && status < 400)
    return 'No redirect is followed: if you trust that address, make it the "baseUrl"';
  if (status === 401 || status === 403) {
    if (!key) return 'It was sent no key: give this model a "keyEnv" or a "keyFile"';
    return `Check the key in ${keyEnv ? `the variable ${keyEnv}` : `the file ${keyFile}`}`;
  }
  if (status === 404 || status === 405)
    return `Check "baseUrl", which usually ends in /v1, and that the server has a model named ${name}`;
  return "";
}

export function describeFault({ message, quote }: Fault, { key }: Target): string {
  const shown = withoutKey(quote, key)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .slice(0, 500)
    .toWellFormed();
  return shown ? `${message}: ${shown.replace(/\.$/, "")}` : message;
}

export const about = ({ id, baseUrl }: Target) => `the model ${id} at ${baseUrl}`;

export function errorFor(fault: Fault, target: Target, note = ""): NucleusError {
  const passing = fault.kind === "unreachable" || mayPass(fault);
  const code: ErrorCode = fault.kind === "silent" ? "timeout" : passing ? "unavailable" : "failed";
  const advice = adviceFor(fault, target) || (passing ? "Try again later" : "");
  const sentences = [`${about(target)} ${describeFault(fault, target)}`, note, advice];
  return new NucleusError(code, sentences.filter(Boolean).join(". "));
}
