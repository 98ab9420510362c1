/** Each server has its own switch for thinking. */
import type { Fields } from "./api.ts";
import type { ThinkingStyle } from "./target.ts";

const smallestBudget = 1024;
const disabled = { thinking: { type: "disabled" } };

/** Anthropic refuses a budget under 1,024 tokens, and one that leaves nothing for the answer. */
function withinBudget(maxOutputTokens: number): Fields {
  const budget_tokens = Math.max(smallestBudget, maxOutputTokens >> 1);
  return budget_tokens < maxOutputTokens ? { thinking: { type: "enabled", budget_tokens } } : disabled;
}

const switches: Record<ThinkingStyle, (on: boolean, maxOutputTokens: number) => Fields> = {
  // Qwen's and GLM's templates read the first name, and DeepSeek's and Kimi's the second.
  template: (on) => ({ chat_template_kwargs: { enable_thinking: on, thinking: on } }),
  effort: (on) => ({ reasoning_effort: on ? "medium" : "none" }),
  deepseek: (on) => (on ? { thinking: { type: "enabled" } } : disabled),
  openrouter: (on) => ({ reasoning: { enabled: on } }),
  adaptive: (on) => (on ? { thinking: { type: "adaptive", display: "summarized" } } : disabled),
  budget: (on, maxOutputTokens) => (on ? withinBudget(maxOutputTokens) : disabled),
  none: () => ({}),
};

export const thinkingFields = (
  style: ThinkingStyle,
  on: boolean | undefined,
  maxOutputTokens: number,
): Fields => (on === undefined ? {} : switches[style](on, maxOutputTokens));
