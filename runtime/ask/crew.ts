/** Starts the graph's agents. Each is lent the model, and ends with its one task. */
import * as z from "zod";
import type { Brief, Report } from "../../agents/loop/interface.ts";
import { failureOf } from "../../sdk/errors.ts";
import { createGate } from "../../sdk/gate.ts";
import { outcomeOf } from "../../sdk/outcome.ts";
import { isModelsOwn } from "../chat/blame.ts";
import { supervise } from "../chat/supervisor.ts";
import type { Switchboard } from "../chat/switchboard.ts";
import { SetupError } from "../errors.ts";
import type { Desk } from "../team/tools.ts";
import { clipped } from "../text.ts";
import type { Context } from "./context.ts";
import { type AgentName, agents, limits, nodeOf } from "./graph.ts";
import type { Shortfall } from "./types.ts";

export const structuredProgram = "structured";
/** By this name it is not lent to the toolbox. */
export const modelHandle = "front-model";

export interface Structured<Reply> {
  system: string;
  /** It goes as JSON in the user's message, and never in the system prompt. */
  data: object;
  schema: z.ZodType<Reply>;
  /** What else is wrong with a reply that fits the schema. */
  faultsOf?(reply: Reply): string[];
}

/** With both, the reply fits its schema, and has faults. */
export interface Result<Reply> {
  reply?: Reply;
  shortfall?: Shortfall;
}

export type Crew = ReturnType<typeof createCrew>;

export function createCrew(
  switchboard: Switchboard,
  model: string,
  { work, emit, signal, warn }: Omit<Context, "crew" | "calls" | "desk">,
) {
  const { context, lost } = switchboard.attended;
  const takeTurn = createGate(limits.requestsAtOnce);

  function requirePlanned(agent: AgentName, mode: (typeof agents)[AgentName]): void {
    const stage = work.path.at(-1);
    if (!stage || !nodeOf(stage).agents.includes(agent) || agents[agent] !== mode)
      throw new Error(`the graph has no ${mode} ${agent} in the stage ${stage}`);
  }

  async function request(agent: AgentName, args: object): Promise<unknown> {
    using _turn = await takeTurn(signal);
    const child = await context.spawn(structuredProgram, {
      as: switchboard.unused(agent),
      args,
      lend: { model: { from: modelHandle, ops: ["complete"] } },
    });
    return Promise.race([lost, outcomeOf(child, signal)]);
  }

  return {
    /** Thinking is off and JSON mode is on. After a fault it asks once more, and says what was wrong. */
    async structured<Reply>(
      agent: AgentName,
      { system, data, schema, faultsOf }: Structured<Reply>,
    ): Promise<Result<Reply>> {
      requirePlanned(agent, "structured");
      const result: Result<Reply> = {};
      let faults: string[] | undefined;
      for (let attempt = 0; attempt < 2; attempt++) {
        const text = JSON.stringify({ ...data, faultsOfYourLastReply: faults });
        let kind: Shortfall["kind"] = "protocol";
        try {
          result.reply = schema.parse(
            await request(agent, {
              model,
              system,
              messages: [{ role: "user", text }],
              schema: z.toJSONSchema(schema),
            }),
          );
          faults = faultsOf?.(result.reply) ?? [];
          if (faults.length === 0) return { reply: result.reply };
        } catch (error) {
          if (error instanceof SetupError || signal.aborted) throw error;
          faults = [failureOf(error).message.replace(/^.*? failed: /, "")];
          if (!(error instanceof z.ZodError) && !/does not fit the schema/.test(faults.join()))
            kind = "infrastructure";
        }
        result.shortfall = { kind, text: `the ${agent} failed twice: ${clipped(faults.join("; "), 400)}` };
      }
      return result;
    },

    /** Thinking is on and JSON mode is off. It reports only to the front, so no other agent can hear it. */
    async reasoning(agent: AgentName, system: string, data: object, desk: Desk): Promise<Result<string>> {
      requirePlanned(agent, "reasoning");
      const sections = { identity: system, practice: "", workspace: "" };
      const args: Brief = {
        role: agent,
        model,
        tools: [],
        write: false,
        maxTurns: limits.turns,
        thinking: true,
        served: desk.tools,
        sections,
      };
      function onReport(_: string, report: Report): void {
        if (report.type === "text" || report.type === "reasoning")
          emit({ type: report.type, agent, text: report.text });
        if (report.type === "retry") warn(`${agent}: ${report.reason}. Trying again`);
      }
      const lend = {
        model: { from: modelHandle },
        conversation: { from: "conversation" },
        tools: desk.handle,
      };
      const supervisor = supervise(switchboard, {
        name: agent,
        birth: () => ({ args, lend }),
        history: () => [],
        onReport,
      });
      emit({ type: "agent", agent });
      const { stop, answer, error } = await supervisor.order(
        { type: "prompt", text: JSON.stringify(data) },
        signal,
      );
      await supervisor.dismiss();
      emit({ type: "agent_ended", agent });
      const reply = ((stop === "answered" || stop === "length") && answer.trim()) || undefined;
      if (stop === "answered") return { reply };
      return {
        reply,
        shortfall: {
          kind: isModelsOwn({ stop, error }) ? "protocol" : "infrastructure",
          text: `the ${agent} did not finish: ${error}`,
        },
      };
    },
  };
}
