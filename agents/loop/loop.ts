/** The loop that every agent runs: ask the model, carry out its calls, and repeat until it answers. */
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import { type Completion, overflowOf, type ToolCall } from "../../services/model/interface.ts";
import { missingOf } from "./access.ts";
import { makeRoom, recover } from "./compaction.ts";
import { type Context, sizeOf } from "./context.ts";
import { type Ending, missingResults, type Report } from "./interface.ts";
import type { Complete } from "./model.ts";
import { shortened } from "./text.ts";
import type { Toolbox } from "./toolbox.ts";
import { callTool, describeFailure, type Rendered } from "./tools/tool.ts";

export interface Agent {
  system: string;
  context: Context;
  complete: Complete;
  maxTurns: number;
  thinking?: boolean;
  /** Asked before each step, as grants come and go. */
  toolbox(signal: AbortSignal): Promise<Toolbox>;
  /** Has the next `toolbox` ask the MCP servers for their tools again. */
  relist(): void;
  /** Before it returns. */
  leave(): Promise<void>;
  /** Messages for the model that arrived while it was working. */
  notes: string[];
  report(event: Report): void;
  /** Settles when all that was reported has been stored. */
  stored(): Promise<void>;
}

const overflowRetries = 3;
const callsAtOnce = 8;
const goOn = "[The turn was interrupted. Go on with it.]";
export const resultLength = 30_000;

async function ask(agent: Agent, { specs }: Toolbox, signal: AbortSignal): Promise<Completion> {
  const { context, complete, system, thinking, report } = agent;
  context.setFixedBytes(system.length + sizeOf(specs));
  await makeRoom(context, complete, signal);
  for (let attempt = 0; ; attempt++) {
    const streamed = { text: "", reasoning: "" };
    try {
      const prompt = { system, tools: specs, messages: context.messages, thinking };
      return await complete({ ...prompt, maxOutputTokens: context.maxOutputTokens() }, signal, (chunk) => {
        if ("retry" in chunk) {
          Object.assign(streamed, { text: "", reasoning: "" });
          report({ type: "retry", ...chunk.retry });
        } else if (!("calling" in chunk)) {
          const [type, text] =
            "text" in chunk ? (["text", chunk.text] as const) : (["reasoning", chunk.reasoning] as const);
          streamed[type] += text;
          report({ type, text });
        }
      });
    } catch (error) {
      const overflow = overflowOf(error);
      if (!overflow) {
        // What the person has read stays in the conversation.
        const { text, reasoning } = streamed;
        if (text || reasoning)
          context.add({
            role: "assistant",
            text: `${text}\n[Cut off.]`.trim(),
            reasoning: reasoning || undefined,
          });
        throw error;
      }
      context.overflowed(overflow.window);
      if (attempt < overflowRetries && (await recover(context, complete, signal, attempt))) continue;
      const advice = "Shorten the prompt, turn tools off, or give the model a larger window";
      throw new NucleusError(
        "limit",
        `${failureOf(error).message}, and compaction cannot make enough room. ${advice}`,
      );
    }
  }
}

/** Never throws. */
export async function carryOut(
  call: ToolCall,
  { tools, specs }: Toolbox,
  room: number,
  signal: AbortSignal,
): Promise<Rendered> {
  const { name, args, fault } = call;
  const tool = tools.get(name);
  try {
    if (fault) throw new NucleusError("invalid", fault);
    if (!tool) {
      const names = specs.map((spec) => spec.name).join(", ") || "none";
      throw new NucleusError("not_found", `you have no tool named ${name}. Your tools: ${names}`);
    }
    const rendered = tool.render(await callTool(name, tool, args, { signal, room }));
    return typeof rendered === "string" ? { text: rendered } : rendered;
  } catch (error) {
    const text = signal.aborted
      ? "The person stopped this call. It may have had its effect."
      : describeFailure(error);
    return { text, failed: true, missing: missingOf(error) };
  }
}

/** In order, but neighbours that may run side by side do. Results are added in the order of the calls. True if one ends the turn. */
async function runCalls(
  agent: Agent,
  calls: ToolCall[],
  toolbox: Toolbox,
  signal: AbortSignal,
): Promise<boolean> {
  const { context, report } = agent;
  let isOver = false;
  const room = Math.min(resultLength, Math.max(2000, context.charactersFor(context.capacity() / 3)));
  const running: { call: ToolCall; result: Promise<Rendered> }[] = [];
  async function finishAllBut(count: number): Promise<void> {
    for (const { call, result } of running.splice(0, Math.max(0, running.length - count))) {
      const { text, missing, ends, ...rest } = await result;
      isOver ||= ends === true;
      context.add(
        { role: "tool", callId: call.id, text: shortened(text, room, "ask for less at a time"), ...rest },
        missing,
      );
    }
  }
  for (const call of calls) {
    const tool = toolbox.tools.get(call.name);
    const alone = !tool?.readOnly && !tool?.parallel;
    await finishAllBut(alone ? 0 : callsAtOnce - 1);
    if (signal.aborted || isOver) break;
    report({ type: "tool_call", call });
    running.push({ call, result: carryOut(call, toolbox, room, signal) });
    if (alone) await finishAllBut(0);
  }
  await finishAllBut(0);
  const why = isOver ? "An earlier call ended the turn" : "The person stopped the turn";
  for (const result of missingResults(context.messages, `${why}, so this was not run.`)) context.add(result);
  return isOver;
}

export function addNotes({ notes, context }: Agent): void {
  for (const text of notes.splice(0)) context.addNote(text);
}

export function endingOf(error: unknown, signal: AbortSignal, answer = ""): Ending {
  if (signal.aborted) return { stop: "cancelled", answer, error: "it was stopped" };
  const { code, message } = failureOf(error);
  return { stop: code === "exhausted" ? code : "failed", answer, error: message };
}

/** Never throws, and leaves the conversation fit to go on. */
export async function runTurn(
  agent: Agent,
  prompt: string,
  signal: AbortSignal,
  again = false,
): Promise<Ending> {
  const { context, maxTurns } = agent;
  context.request = prompt.toWellFormed();
  if (!again) context.add({ role: "user", text: context.request });
  else if (context.messages.at(-1)?.role === "assistant") context.addNote(goOn);
  agent.relist();
  let answer = "";
  try {
    for (let turn = 0; turn < maxTurns; turn++) {
      addNotes(agent);
      const { message, usage, stop } = await ask(agent, await agent.toolbox(signal), signal);
      context.calibrate(usage.inputTokens);
      context.add(message);
      agent.report({ type: "occupancy", ...context.occupancy() });
      answer = message.text;
      if (!message.calls?.length) {
        if (stop === "length") return { stop, answer, error: "the reply reached its limit of output tokens" };
        if (stop === "refusal") return { stop: "failed", answer, error: "the model refused" };
        return answer.trim()
          ? { stop: "answered", answer }
          : { stop: "failed", answer, error: "the model gave no answer" };
      }
      const toolbox = await agent.toolbox(signal);
      // So that a resumed conversation knows of every call that may have had an effect.
      if (!message.calls.every(({ name }) => toolbox.tools.get(name)?.readOnly)) await agent.stored();
      const isOver = await runCalls(agent, message.calls, toolbox, signal);
      signal.throwIfAborted();
      if (isOver) return { stop: "answered", answer };
    }
    return { stop: "turn_limit", answer, error: `it reached its limit of ${maxTurns} turns` };
  } catch (error) {
    return endingOf(error, signal, answer);
  }
}
