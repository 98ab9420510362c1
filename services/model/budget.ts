/** One call's share of the `tokens` budget: set aside before each request, and charged after it. */
import { setTimeout as sleep } from "node:timers/promises";
import { NucleusError } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/index.ts";
import { bytesPerToken, type PromptTokens } from "./conversation.ts";
import type { Draft } from "./draft.ts";
import type { Completion, TokenUsage } from "./interface.ts";

/** A reply shorter than this is not worth its prompt. */
const shortestReply = 256;
const longestWaitMs = 1000;

export const noUsage: TokenUsage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, reasoningTokens: 0 };

export function createPurse({ reserve, spend }: Pick<CallContext, "reserve" | "spend">, signal: AbortSignal) {
  let held = 0;

  /** Gives the longest reply that the budget can take. What an earlier request left unspent counts. */
  async function cover(prompt: number, output: number, waitMs = 50): Promise<number> {
    const tokens = prompt + output - held;
    if (tokens <= 0) return output;
    try {
      await reserve({ tokens });
      held += tokens;
      return output;
    } catch (error) {
      if (!(error instanceof NucleusError && error.code === "exhausted")) throw error;
      // What other requests have reserved mostly comes back. One that holds some never waits, so none can deadlock.
      if (held === 0 && / spent and \d+ reserved, /.test(error.message)) {
        await sleep(waitMs, undefined, { signal });
        return cover(prompt, output, Math.min(2 * waitMs, longestWaitMs));
      }
      if (output <= shortestReply) throw error;
      return cover(prompt, Math.max(shortestReply, Math.floor(output / 4)));
    }
  }

  return {
    cover,
    /** Even a request that cost nothing is reported, or the kernel would charge its whole reservation. */
    charge(usage: TokenUsage): void {
      const tokens = usage.inputTokens + usage.outputTokens;
      held = Math.max(0, held - tokens);
      spend({ tokens, ...usage });
    },
  };
}

/** A count of zero for something that was there is no report. An estimate never exceeds the reservation. */
export function usageOf(
  draft: Draft,
  prompt: PromptTokens,
  maxOutput: number,
): Pick<Completion, "usage" | "estimated"> {
  const { inputTokens, outputTokens, cachedTokens = 0, reasoningTokens } = draft.usage;
  const output = outputTokens || Math.min(maxOutput, Math.ceil(draft.bytes / bytesPerToken));
  const usage = {
    inputTokens: inputTokens || prompt.likely,
    outputTokens: output,
    cachedTokens,
    reasoningTokens: reasoningTokens ?? Math.round((output * draft.reasoningBytes) / (draft.bytes || 1)),
  };
  return inputTokens && output === outputTokens ? { usage } : { usage, estimated: true };
}
