/** One member's conversation, and the model that answers it: each turn reads a file, and streams for two seconds. */
import type { Message, Run } from "../../runtime/hosting/runs/shapes.ts";
import type { Reply, WireBody } from "../../scripts/scripted-model.ts";
import { fileText, mustBe } from "../timing.ts";
import type { Client } from "./server.ts";

const [pieces, gapMs] = [80, 25];
const piecesOf = (prompt: string) => [`On "${prompt}":`, ...Array<string>(pieces - 1).fill(" word")];

export function script({ messages }: WireBody): Reply {
  const prompt = messages.findLast(({ role, content }) => role === "user" && /^Message/.test(`${content}`));
  if (messages.at(-1)?.content !== fileText)
    return { delayMs: 200, calls: [{ name: "read_file", args: { path: "file.txt" } }] };
  const events = [
    ...piecesOf(`${prompt?.content}`).map((content) => ({ choices: [{ index: 0, delta: { content } }] })),
    { choices: [{ index: 0, delta: {}, finish_reason: "stop" }] },
    { choices: [], usage: { prompt_tokens: 4000, completion_tokens: pieces } },
    "data: [DONE]\n\n",
  ];
  return { events, gapMs };
}

export type Conversation = Awaited<ReturnType<typeof openConversation>>;

export async function openConversation(client: Client, project: string) {
  const { id } = await client.json<Run>("POST", "/conversations", { project });
  const acknowledged: Message[] = [];
  /** The messages whose turns the stream has reported, in order. */
  const turns: number[] = [];
  let [lastEvent, sent, interruptions] = [0, 0, 0];

  async function send(): Promise<void> {
    const text = `Message ${++sent} of ${id}.`;
    acknowledged.push(await client.json<Message>("POST", `/conversations/${id}/messages`, { text }));
  }

  /** Goes on from the last event that it saw, until the turn of `message` has ended. */
  async function follow(message: number, onTurn = () => {}): Promise<void> {
    if (turns.includes(message)) return;
    for await (const event of client.events(id, lastEvent)) {
      mustBe(event.eventId, ++lastEvent);
      if (event.type === "status" && event.status === "interrupted") interruptions++;
      if (event.type !== "turn") continue;
      mustBe(event.error ?? event.stop, "answered");
      turns.push(event.message);
      onTurn();
      if (event.message === message) return;
    }
    throw new Error(`the stream of ${id} ended before the turn of message ${message}`);
  }

  async function audit() {
    const { attempts } = await client.json<Run>("GET", `/runs/${id}`);
    const { messages } = await client.json<{ messages: Message[] }>("GET", `/runs/${id}/messages`);
    const isKept = ({ id, text }: Message) =>
      messages.some(
        (kept) => kept.id === id && kept.text === text && kept.answer === piecesOf(text).join(""),
      );
    return {
      acknowledged: acknowledged.length,
      lost: acknowledged.filter((message) => !isKept(message)).length,
      repeated: turns.length - new Set(turns).size,
      resumed: Number(interruptions === 1 && attempts[0]?.status === "interrupted" && attempts.length === 2),
    };
  }

  return { send, follow, audit, latest: () => acknowledged.at(-1)?.id ?? 0 };
}
