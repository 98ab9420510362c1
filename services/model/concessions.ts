/** What a request gives up when a server refuses it for one known reason. Each is tried once. */
import type { Input } from "./api.ts";
import { type Conversation, imagesOfResults, type Turn } from "./conversation.ts";
import type { Fault } from "./faults.ts";

const refusesThinking = /thinking|reasoning|chat_template_kwargs/i;

/** In the order that they are looked for. */
const reasons = {
  noImages:
    /(?:not|n't|no endpoints found that) support\b.{0,30}(?:image|vision|multi-?modal)|(?:image|vision|multi-?modal).{0,40}(?:not|only) supported|not a multi-?modal|unknown variant .image_url|at most 0 image|missing data required for image/i,
  badImage: /image/i,
  noEcho: /signature|thinking. (?:or \S+ )?blocks?/i,
  alternation: /roles must alternate|unexpected role .user. after role .tool/i,
  maxCompletionTokens: /use .max_completion_tokens. instead/i,
  noThinkingOn: refusesThinking,
  noThinkingOff: refusesThinking,
};

export type Concession = keyof typeof reasons;

/** The others are about one conversation, so one caller's bad image does not blind the rest. */
export const holdsForServer = (concession: Concession) =>
  concession !== "badImage" && concession !== "noEcho";

const hasImages = (turn: Turn) => "inputs" in turn && turn.inputs.some(({ images }) => images?.length);
const hasEcho = (turn: Turn) => "reply" in turn && turn.reply.echo !== undefined;

function hasUserAfterResults(turn: Turn): boolean {
  const has = (wanted: string) => "inputs" in turn && turn.inputs.some(({ role }) => role === wanted);
  return has("tool") && (has("user") || hasImages(turn));
}

export function concessionFor(
  { status, words }: Fault,
  { turns }: Conversation,
  thinking: boolean | undefined,
  made: ReadonlySet<Concession>,
): Concession | undefined {
  // llama.cpp refuses with 500, and OpenRouter with 404.
  if (![400, 404, 415, 422, 500].includes(status ?? 0)) return undefined;
  const changesSomething: Record<Concession, boolean> = {
    noImages: turns.some(hasImages),
    badImage: turns.some(hasImages),
    noEcho: turns.some(hasEcho),
    alternation: turns.some(hasUserAfterResults),
    maxCompletionTokens: true,
    noThinkingOn: thinking === true && status !== 500,
    noThinkingOff: thinking === false && status !== 500,
  };
  const names = Object.keys(reasons) as Concession[];
  return names.find((name) => !made.has(name) && changesSomething[name] && reasons[name].test(words));
}

function withNoteForImages({ images, ...message }: Input): Input {
  if (!images?.length) return message;
  return {
    ...message,
    text: `${message.text}\n[An image is left out: the model's server refused it.]`.trim(),
  };
}

/** Mistral's templates want the model to speak between a tool's result and the user. */
function withReplyAfterResults(inputs: Input[]): Turn[] {
  const results = inputs.filter((message) => message.role === "tool");
  return [
    { inputs: results.map((result) => ({ ...result, images: undefined })) },
    { reply: { role: "assistant", text: "Noted." } },
    { inputs: [...imagesOfResults(results), ...inputs.filter(({ role }) => role === "user")] },
  ];
}

export function concede(conversation: Conversation, made: ReadonlySet<Concession>): Conversation {
  if (made.size === 0) return conversation;
  const blind = made.has("noImages") || made.has("badImage");
  const turns = conversation.turns.flatMap((turn): Turn | Turn[] => {
    if ("reply" in turn)
      return made.has("noEcho") && hasEcho(turn) ? { reply: { ...turn.reply, echo: undefined } } : turn;
    const seen = blind && hasImages(turn) ? { inputs: turn.inputs.map(withNoteForImages) } : turn;
    return made.has("alternation") && hasUserAfterResults(seen) ? withReplyAfterResults(seen.inputs) : seen;
  });
  return { ...conversation, turns };
}

export const thinkingAfter = (thinking: boolean | undefined, made: ReadonlySet<Concession>) =>
  made.has(thinking ? "noThinkingOn" : "noThinkingOff") ? undefined : thinking;
