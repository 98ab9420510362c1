/** One request, from dialling to the last event. */
import { NucleusError } from "../../sdk/errors.ts";
import type { Api, Reader } from "./api.ts";
import type { Draft } from "./draft.ts";
import { brokenOff, Fault, garbled, refusalOf } from "./faults.ts";
import { type Line, lineLimits } from "./line.ts";
import { parseJson } from "./text.ts";

/** Only a whole body is quoted, since the end of one could begin inside the key. */
const quoteOf = (line: Line) => (line.received <= lineLimits.tailBytes ? line.tail : "");

/** Older llama.cpp writes `error:` in place of `data:`, which every reader of events passes over. */
function errorLineIn({ tail }: Line): Fault | undefined {
  const error = /\nerror: (.+)/.exec(`\n${tail}`)?.[1];
  return error ? refusalOf(parseJson(error) ?? error) : undefined;
}

/** Some servers give no finish reason. Then only [DONE] tells a whole reply from a cut one. */
function requireEnding(line: Line, draft: Draft, events: number): void {
  if (draft.stop) return;
  const error = errorLineIn(line);
  if (error) throw error;
  if (events > 0 && /^data: ?\[DONE\]/m.test(line.tail)) return;
  const isStream = events > 0 || /^(?:data|event|):|^$/.test(line.tail.trim());
  throw isStream ? brokenOff("it ended with no finish reason") : garbled(quoteOf(line));
}

export async function readReply(
  api: Api,
  response: Response,
  { line, draft, reader }: { line: Line; draft: Draft; reader: Reader },
  flush: () => Promise<void>,
): Promise<void> {
  if (/[/+]json\b/.test(response.headers.get("content-type") ?? "")) {
    return reader.whole(parseJson(await response.text()));
  }
  let events = 0;
  try {
    for await (const event of api.events(response)) {
      events++;
      reader.event(event);
      await flush();
    }
  } catch (error) {
    // A stream that is cut inside an event ends in broken JSON.
    throw error instanceof SyntaxError ? brokenOff("an event is not JSON") : error;
  }
  if (line.fault) throw line.fault;
  requireEnding(line, draft, events);
}

/** Any other error could quote the server, so it is replaced. */
export function faultOf(error: unknown, line: Line): Fault | NucleusError {
  if (error instanceof NucleusError || error instanceof Fault) return error;
  // Both SDKs' APIError has these.
  const { status, headers, error: body, message } = Object(error) as Record<string, unknown>;
  if (typeof status === "number" && headers instanceof Headers)
    return refusalOf(body ?? (quoteOf(line) || (line.received > 0 ? message : "")), status, headers);
  if (line.fault) return line.fault;
  if (body) return refusalOf(body);
  return garbled(quoteOf(line));
}
