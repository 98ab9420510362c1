/** Gets the model's next message: reserve, ask, charge, and again if that could help. */
import { setTimeout as sleep } from "node:timers/promises";
import { NucleusError } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/index.ts";
import type { Asking } from "./api.ts";
import { createPurse, noUsage, usageOf } from "./budget.ts";
import { concede, concessionFor, holdsForServer, thinkingAfter } from "./concessions.ts";
import { type Conversation, callIdsIn, countedAs, extend, jsonBytes } from "./conversation.ts";
import { type Deadline, withDeadline } from "./deadline.ts";
import { Draft } from "./draft.ts";
import { faultOf, readReply } from "./exchange.ts";
import { describeFault, errorFor, Fault } from "./faults.ts";
import { type Completion, contextIsFull, type ModelChunk, type ModelRequest } from "./interface.ts";
import { Line } from "./line.ts";
import { loadApi } from "./load.ts";
import { takesSchemas } from "./openai-request.ts";
import { overflowIn } from "./overflow.ts";
import { bodyOf } from "./request.ts";
import { retryDelayMs } from "./retry.ts";
import { createCheck } from "./structured.ts";
import { longestReply, type Target } from "./target.ts";
import { secretOf } from "./text.ts";

type Answer = Omit<Completion, "context">;

interface Job extends Deadline {
  target: Target;
  purse: ReturnType<typeof createPurse>;
  emit(chunk: ModelChunk): Promise<void>;
}

/** A server charges for work that it may have begun, and not for a request that it refused or never got. */
function hasCost(fault: Fault | NucleusError, line: Line, draft: Draft): boolean {
  if (draft.bytes > 0) return true;
  return (
    line.delivered && !(fault instanceof Fault && (fault.kind === "refused" || fault.kind === "garbled"))
  );
}

function withSchemaInPrompt(conversation: Conversation, schema: object): Conversation {
  const text = `Reply with JSON that fits this JSON Schema:\n${JSON.stringify(schema)}`;
  return extend(conversation, { messages: [{ role: "user", text }] });
}

/** One request, which is charged however it ends. */
async function attempt(job: Job, history: Conversation, wanted: Asking): Promise<Answer | Fault> {
  const { target, purse, signal } = job;
  const { schema } = wanted;
  const api = await loadApi(target);
  const conversation = schema && !takesSchemas(target) ? withSchemaInPrompt(history, schema) : history;
  const { tokens } = conversation;
  const maxOutputTokens = await purse.cover(tokens.most + jsonBytes(schema), wanted.maxOutputTokens);

  const line = new Line(target.readTimeoutMs, signal);
  const draft = new Draft(target);
  const reader = api.reader(draft);
  async function flush(): Promise<void> {
    for (const chunk of draft.take()) await job.emit(chunk);
  }
  try {
    const body = bodyOf(api, target, conversation, { ...wanted, maxOutputTokens });
    await readReply(api, await api.post(target, line.fetch, body), { line, draft, reader }, flush);
    const said = draft.finish(reader.end(), () => callIdsIn(conversation));
    await flush();
    line.close(true);
    const cost = usageOf(draft, tokens, maxOutputTokens);
    purse.charge(cost.usage);
    return { ...said, ...cost };
  } catch (error) {
    line.close(false);
    const fault = faultOf(error, line);
    purse.charge(hasCost(fault, line, draft) ? usageOf(draft, tokens, maxOutputTokens).usage : noUsage);
    signal.throwIfAborted();
    if (fault instanceof Fault) return fault;
    throw fault;
  }
}

function requireRoom({ kind, status, words }: Fault, target: Target): void {
  const overflow = kind === "refused" ? overflowIn(status, words) : undefined;
  if (!overflow) return;
  if (overflow.window) target.contextWindow = overflow.window;
  throw contextIsFull(overflow.window);
}

/** How long to wait before the next retry. Throws if there is to be none. */
function delayAfter(fault: Fault, retries: number, { target, at }: Job): number {
  const now = Date.now();
  const delayMs = retryDelayMs(fault, retries, target.retries, now);
  if (delayMs === undefined)
    throw errorFor(fault, target, retries > 0 ? `It was tried ${retries + 1} times` : "");
  if (now + delayMs < at) return delayMs;
  throw errorFor(fault, target, `A wait of ${Math.ceil(delayMs / 1000)} s would pass "totalTimeoutMs"`);
}

async function persist(
  job: Job,
  conversation: Conversation,
  { thinking, schema, maxOutputTokens }: ModelRequest,
) {
  const { target, signal } = job;
  const concessions = new Set(target.concessions);
  for (let retries = 0; ; ) {
    const sent = concede(conversation, concessions);
    const outcome = await attempt(job, sent, {
      ...{ schema, concessions, thinking: thinkingAfter(thinking, concessions) },
      maxOutputTokens: longestReply(target, maxOutputTokens),
    });
    if (!(outcome instanceof Fault)) {
      for (const each of concessions) if (holdsForServer(each)) target.concessions.add(each);
      return { answer: outcome, sent };
    }

    requireRoom(outcome, target);
    const concession = concessionFor(outcome, sent, thinking, concessions);
    if (concession) concessions.add(concession);
    const delayMs = concession ? 0 : delayAfter(outcome, retries++, job);
    await job.emit({ retry: { reason: `${target.id} ${describeFault(outcome, target)}`, delayMs } });
    await sleep(delayMs, undefined, { signal });
  }
}

/** `sent` is the conversation as the server took it, with its size as the server counted it. */
export async function complete(
  target: Target,
  conversation: Conversation,
  request: ModelRequest,
  call: CallContext,
): Promise<Answer & { sent: Conversation }> {
  if (conversation.turns.length === 0) throw new NucleusError("invalid", "there is no message to answer");
  const check = request.schema && createCheck(request.schema, target.id, secretOf(target.key));
  const { answer, sent } = await withDeadline(target, call.signal, (deadline) =>
    persist(
      { ...deadline, target, purse: createPurse(call, deadline.signal), emit: call.emit },
      conversation,
      request,
    ),
  );
  return {
    ...answer,
    ...(check && !answer.message.calls && { json: check(answer) }),
    sent: answer.estimated ? sent : countedAs(sent, answer.usage.inputTokens),
  };
}
