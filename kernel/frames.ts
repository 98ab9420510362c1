/** Turns a guest's bytes into a message, or finds them to be garbage. */
import { type Buffer, isUtf8 } from "node:buffer";
import * as z from "zod";
import { errorCodes } from "../sdk/errors.ts";
import { amountsSchema, delaySchema } from "../sdk/grants.ts";
import { type GuestMessage, nestsDeeperThan, wireLimits } from "../sdk/protocol.ts";
import { maxTargetLength } from "../sdk/targets/index.ts";
import { interfaceSchema, parse } from "./core/requests.ts";

/** A breach of the protocol. Its sender is ended. */
export class Garbage extends Error {}

// Text that is cut here is still too long to pass any check, and is bounded in the record.
const cut = (length: number) =>
  z.string().overwrite((text) => (text.length > length ? text.slice(0, length + 1).toWellFormed() : text));

const label = z.int();
const callId = z.string().max(32);
const anything = z.unknown().optional();
const child = cut(64);
const outcome = z.discriminatedUnion("ok", [
  z.strictObject({ ok: z.literal(true), value: anything }),
  z.strictObject({ ok: z.literal(false), code: z.enum(errorCodes), message: cut(2048) }),
]);
const message = <Tag extends string, Shape extends z.ZodRawShape>(tag: Tag, shape: Shape) =>
  z.strictObject({ t: z.literal(tag), ...shape });

const guestMessage: z.ZodType<GuestMessage> = z.discriminatedUnion("t", [
  message("call", {
    // Those below 1 are the kernel's, for the calls that a root adopts.
    id: label.min(1),
    handle: z.number(),
    op: cut(128),
    target: cut(maxTargetLength),
    args: anything,
    lend: anything,
    timeoutMs: delaySchema.optional(),
    input: z.boolean().optional(),
    announce: z.boolean().optional(),
  }),
  message("answer", {
    id: callId,
    outcome,
    reached: z.array(cut(maxTargetLength)).max(wireLimits.reached).optional(),
  }),
  message("spend", { id: callId, amounts: amountsSchema }),
  message("heeded", { id: callId }),
  message("cancel", { id: label }),
  message("chunk", { id: z.union([label, callId]), data: anything }),
  message("ack", { id: z.union([label, callId]) }),
  message("end", { id: label }),
  message("grant", { id: label, child, grants: anything }),
  message("revoke", { id: label, child, name: cut(64) }),
  message("kill", { id: label, child }),
  message("reserve", { id: label, call: callId, amounts: amountsSchema }),
  message("offer", { interface: interfaceSchema }),
  message("log", { text: cut(8192) }),
  message("exit", { outcome }),
]);

/** Valid UTF-8 holds a lone surrogate only as an escape. Each becomes U+FFFD, so all recorded text is well formed. */
const escapes = /\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|.)/gi;
const wellFormed = (json: string) =>
  json.includes("\\u") ? json.replace(escapes, (whole, lone) => (lone ? "\ufffd" : whole)) : json;

/** Throws `Garbage`, and nothing else. */
export function decodeFrame(frame: Buffer): GuestMessage {
  // Decoding marks bad bytes with U+FFFD, so only a frame that has one needs a closer look.
  const text = frame.toString();
  if (text.includes("\ufffd") && !isUtf8(frame)) throw new Garbage("a frame that is not UTF-8");
  let value: unknown;
  try {
    value = JSON.parse(wellFormed(text));
  } catch {
    throw new Garbage("a frame that is not JSON");
  }
  if (nestsDeeperThan(value, wireLimits.nesting)) {
    throw new Garbage(`a frame that nests more than ${wireLimits.nesting} levels deep`);
  }
  try {
    return parse(guestMessage, value, "frame");
  } catch (error) {
    throw new Garbage(`a malformed message (${(error as Error).message.toWellFormed()})`);
  }
}
