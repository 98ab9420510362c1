/** A tool's result, without secrets, and small enough for a frame. What is left out is said in its place. */
import type { CallToolResult } from "@modelcontextprotocol/client";
import { nestsDeeperThan } from "../../sdk/protocol.ts";
import { sizeOf } from "./line.ts";
import type { Secrets } from "./secrets.ts";

const most = { bytes: 3 << 20, blocks: 1000, levels: 48 };

const note = (text: string) => ({ type: "text", text: `[${text}]` });

/** The start of a text, in at most `room` bytes of JSON. */
function startOf(text: string, room: number): string {
  let start = text.slice(0, Math.max(0, room));
  while (start !== "" && sizeOf(start) > room) start = start.slice(0, start.length / 2);
  return start.toWellFormed();
}

export function resultOf({ content, structuredContent, isError }: CallToolResult, { hideIn }: Secrets) {
  let room = most.bytes;

  /** Gives nothing if it does not fit. */
  function fitted<Value>(value: Value): Value | undefined {
    if (nestsDeeperThan(value, most.levels)) return undefined;
    const safe = hideIn(value);
    const size = sizeOf(safe);
    if (size > room) return undefined;
    room -= size;
    return safe;
  }

  const blocks = content.slice(0, most.blocks).flatMap(({ _meta, ...block }): object[] => {
    const whole = fitted(block);
    if (whole) return [whole];
    const text: unknown = Object("resource" in block ? block.resource : block).text;
    if (typeof text !== "string") return [note(`This ${block.type} is too large, and is left out.`)];
    const start = startOf(hideIn(text), room);
    room -= sizeOf(start);
    return [{ type: "text", text: start }, note(`Cut from ${text.length} characters. Ask for less.`)];
  });
  if (content.length > most.blocks) blocks.push(note(`${content.length - most.blocks} more are left out.`));
  const structured = structuredContent === undefined ? undefined : fitted(structuredContent);
  if (structuredContent !== undefined && structured === undefined)
    blocks.push(note("Its structured content is too large, and is left out."));
  return { content: blocks, structuredContent: structured, isError };
}
