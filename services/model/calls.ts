/** Puts tool calls together from their streamed pieces, trusting neither `index` nor `id` alone. */
import { randomBytes } from "node:crypto";
import { nestsDeeperThan } from "../../sdk/protocol.ts";
import type { ToolCall } from "./interface.ts";
import { isObject, parseJson } from "./text.ts";

export interface CallPiece {
  index?: number;
  id?: string;
  name?: string;
  json: string;
}

export interface OpenCall extends CallPiece {
  /** Its name came again after its arguments, which may be a repeat or the start of another call. */
  namedAgain?: boolean;
}

/** A call must fit in a message to the kernel, inside whatever its caller wraps it in. */
const maxNesting = 48;

const differ = <Value>(a: Value | undefined, b: Value | undefined) =>
  a !== undefined && b !== undefined && a !== b;
const isWhole = ({ json }: CallPiece) => json.trimEnd().endsWith("}") && parseJson(json) !== undefined;

function likeliest(calls: OpenCall[], { id, index }: CallPiece): OpenCall | undefined {
  const sameId = calls.filter((call) => id !== undefined && call.id === id);
  const among = sameId.length > 0 ? sameId : calls;
  return among.findLast((call) => index !== undefined && call.index === index) ?? among.at(-1);
}

function startsAnother(call: OpenCall, piece: CallPiece): boolean {
  const [newId, newIndex] = [differ(call.id, piece.id), differ(call.index, piece.index)];
  if (newId && newIndex && (!piece.json || isWhole(call))) return true;
  if (piece.name && call.name && (newId || newIndex || piece.name !== call.name)) return true;
  return Boolean(piece.name || call.namedAgain) && piece.json.trimStart().startsWith("{") && isWhole(call);
}

/** Some servers end a call by sending all of it once more. */
const repeats = (call: OpenCall, { id, index, name = call.name, json }: CallPiece) =>
  id !== undefined &&
  id === call.id &&
  !differ(index, call.index) &&
  name === call.name &&
  json === call.json &&
  isWhole(call);

/** Gives the name of the call that this piece begins, if it begins one. */
export function addPiece(calls: OpenCall[], piece: CallPiece): string | undefined {
  const call = likeliest(calls, piece);
  if (call && repeats(call, piece)) return undefined;
  if (!call || startsAnother(call, piece)) {
    const name = piece.name ?? (call?.namedAgain && !differ(call.id, piece.id) ? call.name : undefined);
    calls.push({ ...piece, name });
    return name;
  }
  const named = call.name ? undefined : piece.name;
  call.namedAgain = !piece.json && Boolean(call.namedAgain || (piece.name && call.json));
  call.id ??= piece.id;
  call.name ??= piece.name;
  call.json += piece.json;
  return named;
}

/** Nine letters and digits, which is all that Mistral's templates take. */
const freshId = () => randomBytes(5).toString("hex").slice(1);

function argumentsOf({ name, json }: OpenCall, cutOff: boolean): Pick<ToolCall, "args" | "fault"> {
  const args = json.trim() || cutOff ? parseJson(json) : {};
  const refuse = (why: string) => ({ args: {}, fault: `This call was not run: ${why}.` });
  if (!name) return refuse("it names no tool");
  if (isObject(args))
    return nestsDeeperThan(args, maxNesting) ? refuse("its arguments nest too deeply") : { args };
  return refuse(
    cutOff
      ? "the reply was cut off before its arguments ended. Make it again with less in it"
      : "its arguments are not a JSON object. Make it again with valid JSON",
  );
}

/** `taken` holds the ids of the conversation so far, and gains the new ones. */
export function finishCalls(calls: OpenCall[], cutOff: boolean, taken: Set<string>): ToolCall[] {
  const real = calls.filter(({ name, json }) => name || json.trim());
  return real.map((call) => {
    const id = call.id && !taken.has(call.id) ? call.id : freshId();
    taken.add(id);
    return { id, name: call.name ?? "unnamed", ...argumentsOf(call, cutOff && call === real.at(-1)) };
  });
}
