/** Asks a model what some messages should change in the memory, and checks what it proposes. */
import * as z from "zod";
import { mostEntryLength } from "../../agents/memory/interface.ts";
import type { Completion, ModelRequest } from "../../services/model/interface.ts";
import type { Piece } from "./chunks.ts";
import type { Item } from "./entries.ts";
import { memoryPrompt } from "./offer.ts";
import type { Change, Outcome } from "./project.ts";
import type { MaskText } from "./secrets.ts";
import { excerpt, tidied } from "./text.ts";

export interface Extractor {
  complete(request: ModelRequest): Promise<Completion>;
  mask: MaskText;
  contextWindow: number;
  maxOutputTokens: number;
}

const proposalSchema = z.object({
  source: z.number(),
  text: z.string(),
  action: z.enum(["add", "replace", "drop"]),
  id: z.number(),
});
const replySchema = z.object({ changes: z.array(proposalSchema) });

/** Few enough for text in any script. */
const bytesPerToken = 2.5;
const [leastRoom, mostRoom] = [600, 128 << 10];
const tokensPerChange = 100;

/** A request's share for each of its parts. The memory and the messages are in bytes. */
export function roomIn({ contextWindow, maxOutputTokens }: Extractor) {
  const reply = Math.min(maxOutputTokens, Math.floor(contextWindow / 4), 4096);
  const free = (contextWindow - reply) * bytesPerToken - memoryPrompt("extract").length - 200;
  const bytes = Math.min(mostRoom, Math.max(leastRoom, free));
  return { reply, memory: Math.floor(bytes * 0.4), messages: Math.floor(bytes * 0.6) };
}

const wordsIn = (text: string) => text.toLowerCase().match(/[\p{L}\p{N}]{4,}/gu) ?? [];

/** Where not all of the memory fits, a correction must still meet the entry that it corrects. */
function likenessTo(messages: string) {
  const said = new Set(wordsIn(messages));
  return ({ text }: Item) => new Set(wordsIn(text).filter((word) => said.has(word))).size;
}

export async function extract(extractor: Extractor, conversation: string, pieces: Piece[], items: Item[]) {
  const { complete, mask } = extractor;
  const changes: Change[] = [];
  const refused: Outcome[] = [];
  const messages = pieces.flatMap(({ line }) => line ?? []).join("\n");
  if (!messages) return { changes, refused };

  const room = roomIn(extractor);
  const lines = (await mask(excerpt(items, room.memory, likenessTo(messages)))) || "(empty)";
  // A small model would otherwise go on until its reply is cut off.
  const most = Math.max(2, Math.floor(room.reply / tokensPerChange));
  const { $schema: _, ...schema } = z.toJSONSchema(z.object({ changes: z.array(proposalSchema).max(most) }));
  const { json } = await complete({
    system: memoryPrompt("extract", { most: String(most) }),
    messages: [{ role: "user", text: memoryPrompt("material", { lines, messages }) }],
    ...{ schema, thinking: false, maxOutputTokens: room.reply },
  });

  for (const { action, id, source, text: written } of replySchema.parse(json).changes) {
    const piece = pieces.find(({ number }) => number === source);
    const text = action === "drop" ? undefined : await mask(tidied(await mask(written)));
    if (!piece) refused.push({ did: "nothing", why: `there is no message ${source} for it to rest on` });
    else if (text === "" || (text?.length ?? 0) > mostEntryLength)
      refused.push({ did: "nothing", why: `an entry has 1 to ${mostEntryLength} characters` });
    else {
      const { seq, said } = piece;
      const replaces = action === "add" ? undefined : id;
      changes.push({ text, replaces, source: { via: "extraction", conversation, seq, said } });
    }
  }
  return { changes, refused };
}
