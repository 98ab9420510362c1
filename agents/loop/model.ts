/** Calls the model service, and sends it only the messages that it does not have yet. */
import { failureOf } from "../../sdk/errors.ts";
import type { Handle } from "../../sdk/types.ts";
import type { Completion, Message, ModelChunk, ModelRequest } from "../../services/model/interface.ts";
import { sizeOf } from "./context.ts";

type Prompt = Omit<ModelRequest, "after" | "messages"> & { messages: readonly Message[] };
export type Complete = (
  prompt: Prompt,
  signal: AbortSignal,
  onChunk?: (chunk: ModelChunk) => void,
) => Promise<Completion>;

/** With the system prompt and tools, within one frame. */
const batchBytes = 3 << 20;

function inBatches(messages: Message[]): Message[][] {
  const batches: Message[][] = [[]];
  let bytes = 0;
  for (const message of messages) {
    bytes += sizeOf(message);
    if (bytes > batchBytes) {
      batches.push([]);
      bytes = sizeOf(message);
    }
    batches.at(-1)?.push(message);
  }
  return batches;
}

/** Tools and messages are compared by identity, so pass the same objects again. */
export function modelCaller(handle: () => Handle, model: string): Complete {
  let kept: (Pick<Prompt, "system" | "tools" | "messages"> & { context: string }) | undefined;

  async function send(...[prompt, signal, onChunk]: Parameters<Complete>): Promise<Completion> {
    const { system, tools, messages: all, ...options } = prompt;
    const messages = [...all];
    let start: Partial<ModelRequest> = kept ? { after: kept.context } : { system, tools };
    const batches = inBatches(messages.slice(kept?.messages.length));
    const last = batches.pop();
    for (const batch of batches) {
      const staged = await handle().call<{ context: string }>(
        "stage",
        model,
        { ...start, messages: batch },
        { signal },
      );
      start = { after: staged.context };
    }
    const call = handle().stream<ModelChunk, Completion>(
      "complete",
      model,
      { ...start, ...options, messages: last },
      { signal },
    );
    for await (const chunk of call) onChunk?.(chunk);
    const completion = await call.result;
    kept = { system, tools, messages, context: completion.context };
    return completion;
  }

  return async (prompt, signal, onChunk) => {
    const continues =
      kept?.system === prompt.system &&
      kept?.tools === prompt.tools &&
      kept?.messages.every((message, index) => message === prompt.messages[index]);
    if (!continues) kept = undefined;
    try {
      return await send(prompt, signal, onChunk);
    } catch (error) {
      // The service has restarted, or has let the conversation go. Nothing was dialled.
      if (!kept || failureOf(error).code !== "not_found") throw error;
      kept = undefined;
      return send(prompt, signal, onChunk);
    }
  };
}
