/** Token usage, from the kernel's records and so never from an agent's own word. */
import { setTimeout as sleep } from "node:timers/promises";
import type { AuditRecord } from "../../kernel/audit/records.ts";
import type { Usage } from "./types.ts";

export const noUsage: Readonly<Usage> = {
  inputTokens: 0,
  outputTokens: 0,
  totalTokens: 0,
  cachedTokens: 0,
  reasoningTokens: 0,
  requests: 0,
};

export function addUsage(a: Usage, b: Usage, sign = 1): Usage {
  const sum = { ...a };
  for (const key of Object.keys(noUsage) as (keyof Usage)[]) sum[key] += sign * b[key];
  return sum;
}

export interface Totals {
  usage: Usage;
  /** What counts against the budget. A request in flight counts in full, as it does if the run is killed. */
  spent: number;
}

/** Keeps `totals` up to date. `onChange` gets the usage of a request, if that is what changed. */
export function meter(totals: Totals, onChange: (agent: string, usage?: Usage) => void) {
  const reserved = new Map<string, number>();
  /** Requests that were cancelled. The service says what they cost only afterwards. */
  const owed = new Set<string>();

  function onRecord(record: AuditRecord): void {
    if (record.type === "reserve" && record.decision === "allow") {
      const { tokens = 0 } = record.amounts;
      reserved.set(record.id, (reserved.get(record.id) ?? 0) + tokens);
      totals.spent += tokens;
      onChange(record.process);
    } else if (record.type === "result" && reserved.has(record.id)) {
      totals.spent += (record.spent.tokens ?? 0) - (reserved.get(record.id) ?? 0);
      reserved.delete(record.id);
      if (!record.ok && record.code === "cancelled") owed.add(record.id);
      onChange(record.process);
    } else if (record.type === "spend") {
      owed.delete(record.id);
      if (!record.amounts.tokens) return;
      const {
        tokens: totalTokens,
        inputTokens = 0,
        outputTokens = 0,
        cachedTokens = 0,
        reasoningTokens = 0,
      } = record.amounts;
      const usage = { inputTokens, outputTokens, totalTokens, cachedTokens, reasoningTokens, requests: 1 };
      totals.usage = addUsage(totals.usage, usage);
      onChange(record.process, usage);
    }
  }

  /** One that was cancelled between two tries has nothing more to report, so the wait is bounded. */
  async function settled(): Promise<void> {
    for (let waits = 0; owed.size > 0 && waits < 50; waits++) await sleep(10);
    owed.clear();
  }
  return { onRecord, settled };
}
