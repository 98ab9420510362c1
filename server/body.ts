/** Reads and checks what a request sends. */
import type { IncomingMessage } from "node:http";
import * as z from "zod";
import type { Limits } from "../runtime/hosting/config.ts";
import { Refusal } from "../runtime/hosting/refusal.ts";
import { clipped } from "../runtime/text.ts";
import { messageOf } from "../sdk/errors.ts";
import { HttpRefusal } from "./errors.ts";

/** Checking a value costs far more than its bytes do, and is done on the server's one thread. */
export const jsonLimits = { values: 20_000, depth: 64 };
const faultsShown = 5;

const tooLarge = (most: number) => new Refusal("too_large", `a body here may have at most ${most} bytes.`);

/** Before any of it is read. */
export function requireLength({ headers }: IncomingMessage, most: number): void {
  if (Number(headers["content-length"]) > most) throw tooLarge(most);
}

function requirePlainJson({ headers }: IncomingMessage): void {
  const refuse = (message: string) => new HttpRefusal("invalid", message, { status: 415 });
  const [type = ""] = (headers["content-type"] ?? "").split(";");
  if (type.trim().toLowerCase() !== "application/json")
    throw refuse(
      `send JSON, with "Content-Type: application/json". This request has ${type ? `"${clipped(type, 80)}"` : "no Content-Type"}.`,
    );
  if ((headers["content-encoding"] ?? "identity") !== "identity")
    throw refuse("send the body uncompressed, with no Content-Encoding.");
}

/** A refusal leaves the connection open, so that it can be delivered. */
function readBytes(incoming: IncomingMessage, { bodyBytes, slowClientSeconds }: Limits): Promise<Buffer> {
  const { promise, resolve, reject } = Promise.withResolvers<Buffer>();
  const pieces: Buffer[] = [];
  let size = 0;
  function take(piece: Buffer): void {
    size += piece.length;
    if (size > bodyBytes) reject(tooLarge(bodyBytes));
    else pieces.push(piece);
  }
  const late = `the body did not arrive within ${slowClientSeconds} seconds.`;
  const timer = setTimeout(
    () => reject(new HttpRefusal("invalid", late, { status: 408 })),
    slowClientSeconds * 1000,
  );
  incoming.on("data", take).once("end", () => resolve(Buffer.concat(pieces)));
  incoming.once("close", () => reject(new Refusal("invalid", "the body was cut short.")));
  return promise.finally(() => {
    clearTimeout(timer);
    incoming.off("data", take);
  });
}

function textOf(bytes: Buffer): string {
  const start = bytes.toString("hex", 0, 3);
  if (bytes.length === 0) throw new Refusal("invalid", "the body is empty. Send a JSON object.");
  if (start === "efbbbf")
    throw new Refusal("invalid", "the body starts with a byte order mark (BOM). Send UTF-8 without one.");
  if (/^(fffe|feff)/.test(start))
    throw new Refusal("invalid", "the body is UTF-16, by its byte order mark (BOM). Send UTF-8 without one.");
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Refusal("invalid", "the body is not UTF-8. Convert it to that.");
  }
}

function requireModest(root: unknown): void {
  let level = [root];
  for (let depth = 0, count = 1; level.length > 0; depth++) {
    if (depth > jsonLimits.depth)
      throw new Refusal("too_large", `the JSON may be nested at most ${jsonLimits.depth} deep.`);
    const members = level.map((value) => (typeof value === "object" && value ? Object.values(value) : []));
    count += members.reduce((sum, { length }) => sum + length, 0);
    if (count > jsonLimits.values)
      throw new Refusal("too_large", `the JSON may have at most ${jsonLimits.values} values.`);
    level = members.flat();
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // V8 quotes the text around some faults, which may be part of a secret.
    const why = messageOf(error).replace(/, (\.\.\.)?".*$/s, "");
    throw new Refusal("invalid", `the body is not JSON: ${clipped(why, 200)}.`);
  }
}

export async function readJson(incoming: IncomingMessage, limits: Limits): Promise<unknown> {
  requireLength(incoming, limits.bodyBytes);
  requirePlainJson(incoming);
  const value = parseJson(textOf(await readBytes(incoming, limits)));
  requireModest(value);
  return value;
}

/** `part` is what the message calls `value`. */
export function checked<Value>(part: string, schema: z.ZodType<Value>, value: unknown): Value {
  const { success, data, error } = schema.safeParse(value);
  if (success) return data;
  const faults = error.issues
    .slice(0, faultsShown)
    .map(({ path, message }) =>
      clipped(path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message, 300),
    );
  const more = error.issues.length - faults.length;
  throw new Refusal(
    "invalid",
    `the ${part} is not valid. ${faults.join("; ")}${more > 0 ? `; and ${more} more` : ""}`,
  );
}
