/** A conversation's part in the memory: it is served it, and what is said in it is queued for extraction. */
import type { Report } from "../../agents/loop/interface.ts";
import type { ProgramContext } from "../../sdk/types.ts";
import type { Plan } from "../chat/plan.ts";
import type { AgentOptions } from "../chat/types.ts";
import { consolidateWhenQuiet } from "./background.ts";
import type { Consolidation } from "./consolidate.ts";
import { memoryPrompt, offerMemory } from "./offer.ts";
import type { Around } from "./place.ts";
import { planConsolidation } from "./plan.ts";
import { readMemory } from "./project.ts";
import { enqueue, touch } from "./queue.ts";
import { excerpt } from "./text.ts";

interface Joining {
  id: string;
  plan: Pick<Plan, "brief" | "agent" | "ceiling">;
  options: AgentOptions;
  /** False for a batch's sample that has only its private memory. */
  shares: boolean;
  /** Whether the main agent may now do this to the project's memory. The prompt and extraction are no way round that. */
  holds(op: "read" | "write"): boolean;
}

export interface Chat {
  isBusy(): boolean;
  /** For the person. */
  say(text: string): void;
  /** For the agent. */
  note(text: string): void;
}

/** What files, pages and commands gave is never read. Nor are the words of an agent that may not write the memory. */
function isMaterial(report: Report, mayWrite: boolean): boolean {
  if (report.type === "context") return mayWrite && report.how === "compacted";
  if (report.type !== "message" || !report.message.text.trim()) return false;
  const { role } = report.message;
  return role === "user" ? !report.note : mayWrite && role === "assistant";
}

export async function joinMemory(
  context: ProgramContext,
  around: Around,
  { id, plan, options, shares, holds }: Joining,
) {
  const { brief, agent, ceiling } = plan;
  const contextWindow = agent.models[brief.model]?.contextWindow ?? 0;
  let latest: number | undefined;
  const memory = await offerMemory(context, around, {
    ...{ id, onWarning: options.onWarning, seq: () => latest },
    project: !shares ? "none" : options.readOnly ? "read" : "write",
  });
  const { store, guarded } = memory;
  const isFed = shares && store.place.enabled;
  let background: ReturnType<typeof consolidateWhenQuiet> | undefined;

  function planOwn() {
    const { model } = around.settings.memory ?? {};
    const choice = model === undefined ? { ...options, model: brief.model } : { model };
    return planConsolidation(
      around,
      choice,
      Math.min(store.place.tokens, ceiling ?? Number.POSITIVE_INFINITY),
    );
  }

  /** The system prompt is made once, so what other conversations have changed since then comes as a note. */
  function newsOf({ changes }: Consolidation): string | undefined {
    const ofOthers = changes.filter(({ conversation }) => conversation !== id);
    const fresh = new Set(ofOthers.map((change) => change.did !== "nothing" && change.id));
    const items = readMemory(store).filter(({ entry }) => entry && fresh.has(entry.id));
    const gone = ofOthers.flatMap((one) =>
      one.did === "replaced" ? one.old : one.did === "dropped" ? one.id : [],
    );
    const lines = [excerpt(items, contextWindow / 2), ...gone.map((old) => `m:${old} no longer holds.`)]
      .join("\n")
      .trim();
    return lines && holds("read") && around.settings.prompt?.memory === undefined
      ? memoryPrompt("update", { lines })
      : undefined;
  }

  return {
    offered: memory,
    handles: memory.handles,
    brief: () => {
      const own = holds("read") ? memory.sections(contextWindow) : {};
      return own.memory ? { ...brief, sections: { ...brief.sections, ...own } } : brief;
    },
    /** `seq` is the report's place in the history, if it has one. */
    onReport(report: Report, seq?: number): void {
      memory.onReport(report);
      latest = seq ?? latest;
      if (isFed && seq !== undefined && isMaterial(report, holds("write")))
        guarded(() => enqueue(store, id, seq));
    },
    watch({ isBusy, say, note }: Chat): void {
      if (!isFed) return;
      background = consolidateWhenQuiet(store, {
        plan: planOwn,
        say,
        onTick: () => isBusy() && guarded(() => touch(store, id)),
        onDone(consolidation) {
          const news = newsOf(consolidation);
          if (news) note(news);
        },
      });
    },
    stopWatching: async (graceMs?: number) => background?.close(graceMs),
    [Symbol.dispose]: memory[Symbol.dispose],
  };
}
