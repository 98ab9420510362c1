import { SetupError } from "../../runtime/errors.ts";
import { idOf, overviewOf, privateOf, traceOf } from "../../runtime/memory/by-hand.ts";
import { maskerFor } from "../../runtime/memory/secrets.ts";
import { shown } from "../../runtime/places.ts";
import type { AgentFlags } from "../chat/options.ts";
import { clipped, counted, inert, print, printJson, readable } from "../text.ts";
import { openMemory } from "./open.ts";

const fates: Record<string, string> = {
  dropped: "It has been withdrawn.",
  evicted: "It has made room for others, as the least recently cited.",
  deleted: "You have deleted it.",
};

function overviewLines({
  project,
  file,
  enabled,
  bytes,
  maxBytes,
  entries,
  pending,
}: ReturnType<typeof overviewOf>) {
  const size = `${bytes.toLocaleString("en")} of ${counted(maxBytes, "byte")}`;
  return [
    `The memory of ${project}${enabled ? "" : ", which the settings turn off"}`,
    `${shown(file)} (${size})`,
    "",
    ...entries.map(({ id, text, byPerson, citations = 0 }) => {
      const note = byPerson ? "  (yours)" : citations > 0 ? `  (cited ${counted(citations, "time")})` : "";
      return `${id === undefined ? "" : `[m:${id}] `}${text}${note}`;
    }),
    ...(entries.length === 0 ? ["It is empty."] : []),
    ...(pending.length > 0 ? ["", "Pending, for a later chat or nucleus memory consolidate:"] : []),
    ...pending.map(({ conversation, messages, failures, error }) => {
      const failed = error ? `. It has failed ${counted(Math.max(1, failures), "time")}: ${error}` : "";
      return `  ${conversation}: ${counted(messages, "message")}${failed}`;
    }),
  ].map(inert);
}

function traceLines(trace: ReturnType<typeof traceOf>): string[] {
  const heading = `[m:${trace.id}] ${trace.text}`;
  if (!trace.source) return [inert(heading), "You wrote this line. It has no other source."];
  const { state, original, replacedBy, citations, lastCited } = trace;
  const { conversation, at, via, message } = trace.source;
  const place = message?.role === "summary" ? "the summary after message" : "message";
  const lines = [
    heading,
    original && `You have reworded it. It said: ${original}`,
    state === "replaced" ? `It has been replaced by m:${replacedBy}.` : fates[state],
    `Cited ${counted(citations, "time")}${lastCited ? `, last at ${lastCited}` : ""}.`,
    `By ${via}, from the conversation ${conversation}${message ? `, ${place} ${message.number} (${message.role})` : ""}, at ${at}.`,
  ].flatMap((line) => (line ? inert(line) : []));
  if (!message) return lines;
  // Indented, so that no text can pass for one of the lines above.
  const quoted = readable(clipped(message.text, 2000).trimEnd()).replace(/^/gm, "  ");
  return [
    ...lines,
    ...(message.text ? ["", quoted, ""] : []),
    `All of it: nucleus sessions show ${conversation}`,
  ];
}

export async function showCommand(
  id: string | undefined,
  flags: AgentFlags & { private?: string },
): Promise<number> {
  if (id !== undefined && flags.private !== undefined)
    throw new SetupError("give an id or --private, and not both.");
  using memory = openMemory(flags);
  const { store, around } = memory;
  const show = <Value>(value: Value, linesOf: (value: Value) => string[]) =>
    flags.json ? printJson(value) : print(...linesOf(value));

  if (flags.private !== undefined)
    show(privateOf(store, around, flags.private), ({ entries }) =>
      entries.length > 0 ? entries.map((note) => inert(`[p:${note.id}] ${note.text}`)) : ["It is empty."],
    );
  else if (id === undefined) show(overviewOf(store), overviewLines);
  else {
    const trace = traceOf(store, around, idOf(id));
    // The history has the message as it was said.
    const message = trace.source?.message;
    if (message) message.text = await (await maskerFor(around))(message.text);
    show(trace, traceLines);
  }
  return 0;
}
