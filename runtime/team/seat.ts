/** One place in a team. Its agent is a confined process, which starts again with its history after a crash. */
import {
  type Brief,
  briefFor,
  type Ending,
  grantsFor,
  kindOf,
  type Report,
  type Role,
} from "../../agents/loop/interface.ts";
import type { Child, Grants, Narrowing } from "../../sdk/types.ts";
import type { Message } from "../../services/model/interface.ts";
import { frontOnly } from "../chat/front.ts";
import { noUsage, type Totals } from "../chat/meter.ts";
import { supervise } from "../chat/supervisor.ts";
import { eventOf } from "../chat/track.ts";
import type { ToolUse } from "../chat/types.ts";
import type { TeamHost } from "./host.ts";
import type { Desk } from "./tools.ts";
import type { SeatStatus, TeamEvent } from "./types.ts";

/** What an agent is, and all that it is lent. A loan cannot be delegated. */
export interface Terms extends Pick<Brief, "folder" | "viaCode" | "sections"> {
  role: string;
  /** As a role in the settings has them. Leave `spawn` out. */
  tools: NonNullable<Role["tools"]>;
  /** Whether its files may be writable, and its commands may reach hosts. */
  write: boolean;
  /** The team's own tools that it may call. */
  served: string[];
  /** In place of the host's handles on files. */
  files?: Grants;
  /** Its share of the budget, over all of its starts. */
  tokens?: number;
}

export interface Hiring {
  name: string;
  purpose?: string;
  /** Asked at each start. */
  terms(): Terms;
  earlier?: { messages: Message[]; spent: number };
  /** A list takes the place of all the earlier messages. */
  onMessage?(entry: Message | Message[]): void;
}

export interface Seating {
  host: TeamHost;
  desks: Desk[];
  /** Told the name of each process that is started for the seat. */
  onStart(process: string): void;
  emit(event: TeamEvent): void;
}

export type Seat = ReturnType<typeof createSeat>;

export function createSeat({ host, desks, onStart, emit }: Seating, hiring: Hiring) {
  const { name, earlier } = hiring;
  const { switchboard, plan } = host;
  const totals: Totals = { usage: noUsage, spent: earlier?.spent ?? 0 };
  let messages = earlier?.messages ?? [];
  const starts: { child: Promise<Child | undefined>; loans: string[] }[] = [];
  const calls = new Map<string, ToolUse>();
  let state: SeatStatus["state"] = "waiting";

  let latestTerms: Terms | undefined;

  function tokensLeft(): number | undefined {
    latestTerms ??= hiring.terms();
    const { tokens } = latestTerms;
    return tokens === undefined ? undefined : Math.max(0, tokens - totals.spent);
  }

  function loansFor(brief: Brief, { files, served }: Terms): Grants {
    const { handles } = switchboard.attended.context;
    const sources = host.handles.filter((handle) => !files || kindOf(handle, plan.agent) !== "files");
    const loans: Record<string, Narrowing> = grantsFor(brief, sources, plan.agent);
    const tokens = tokensLeft();
    if (loans.model && tokens !== undefined) loans.model.budget = { tokens };
    if (loans.shell && handles[frontOnly.detach]) loans.detach = { from: frontOnly.detach };
    for (const { handle, tools } of desks) {
      const ops = tools.filter((tool) => served.includes(tool.name)).map(({ op }) => op);
      if (ops.length > 0) loans[handle.name] = { from: handle, ops };
    }
    return { ...loans, ...files, conversation: { from: "conversation" } };
  }

  function onReport(_: string, report: Report): void {
    if (report.type === "message" || report.type === "context") {
      if (report.type === "message") messages.push(report.message);
      else messages = [...report.messages];
      hiring.onMessage?.(report.type === "message" ? report.message : report.messages);
    }
    host.memory.onReport(report);
    const event = eventOf(name, report);
    if (event?.type === "tool_call") calls.set(event.id, event);
    if (event?.type === "tool_result") calls.delete(event.id);
    if (event) emit(event);
  }

  const supervisor = supervise(switchboard, {
    name,
    history: () => messages,
    onReport,
    birth(as) {
      const terms = hiring.terms();
      latestTerms = terms;
      const { role, tools, write, folder, viaCode } = terms;
      const base = briefFor(
        role,
        { description: "", tools, write, maxTurns: plan.brief.maxTurns },
        plan.brief,
      );
      const remembers =
        base.tools.includes("memory_read") && host.handles.some(({ name }) => name === "memory");
      const window = plan.agent.models[base.model]?.contextWindow ?? 0;
      const sections = { ...(remembers && host.memory.sections(window)), ...terms.sections };
      // It knows of every tool, so that a call to one that it lacks gets the kernel's refusal, on the record.
      const args = { ...base, folder, viaCode, sections, served: desks.flatMap((desk) => desk.tools) };
      const lend = loansFor(args, terms);
      onStart(as);
      const child = Promise.resolve()
        .then(supervisor.child)
        .catch(() => undefined);
      starts.push({ child, loans: Object.keys(lend).filter((loan) => loan !== "conversation") });
      return { args, lend };
    },
  });

  async function dismiss(): Promise<void> {
    state = "ended";
    await supervisor.dismiss();
  }

  return {
    name,
    totals,
    purpose: hiring.purpose ?? "",
    state: () => state,
    hasHistory: () => messages.length > 0,
    /** One turn. A crash is an ending whose `stop` is `failed`, and the next prompt starts it again. */
    async prompt(text: string, signal?: AbortSignal): Promise<Ending> {
      state = "working";
      try {
        return await supervisor.order({ type: "prompt", text }, signal);
      } finally {
        calls.clear();
        if (state === "working") state = "waiting";
      }
    },
    /** It reads this before its next step. It starts no turn. */
    note: supervisor.note,
    /** Ends its process. Its jobs go on, and a later prompt starts it again, on the terms that then hold. */
    dismiss,
    /** Takes away all that it was lent. That cancels its calls, and ends its jobs, even after it has gone. */
    async revoke(): Promise<void> {
      state = "ended";
      for (const { child, loans } of starts.splice(0)) {
        const process = await child;
        await Promise.allSettled(loans.map((loan) => process?.revoke(loan)));
      }
      await dismiss();
    },
    status(): SeatStatus {
      const call = [...calls.values()].at(-1);
      return {
        name,
        state,
        purpose: this.purpose,
        call: call && { name: call.name, args: call.args },
        // What a request has reserved matters only against a budget.
        spent: tokensLeft() === undefined ? totals.usage.totalTokens : totals.spent,
        tokensLeft: tokensLeft(),
      };
    },
  };
}
