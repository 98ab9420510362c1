import { capabilitiesOf } from "../../runtime/ask/capabilities.ts";
import { describeGraph, limits } from "../../runtime/ask/graph.ts";
import { planAsk } from "../../runtime/ask/plan.ts";
import type { AnswerOptions } from "../../runtime/ask/types.ts";
import { SetupError } from "../../runtime/errors.ts";
import { askAtTerminal, person } from "../approve.ts";
import { readInput } from "../input.ts";
import { onEndingSignals } from "../signals.ts";
import { inert, print, printJson, say } from "../text.ts";
import { askInteractively } from "./interactive.ts";
import { askOnce } from "./once.ts";

type Switch = "json" | "quiet" | "printConfig" | "graph" | "capabilities" | "interactive";
type Flags = AnswerOptions & Partial<Record<Switch, boolean>> & { tool?: string[] };

function graphLines({ stages, last }: ReturnType<typeof describeGraph>): string[] {
  const lines = stages.flatMap(({ name, does, agents, next }) => [
    `${name}: ${does}`,
    `  agents: ${agents.map((agent) => `${agent.name} (${agent.mode})`).join(", ")}`,
    ...Object.entries(next).map(([outcome, to]) => `  ${outcome} -> ${to}`),
  ]);
  return [...lines, `${last}: Code sets the status.`];
}

function capabilityLines({
  languages,
  statuses,
  tools,
  limits,
}: Awaited<ReturnType<typeof capabilitiesOf>>): string[] {
  return [
    `Languages: ${languages.join(", ")}`,
    `Statuses: ${statuses.join(", ")}`,
    `Limits: ${Object.entries(limits)
      .map((limit) => limit.join(" "))
      .join(", ")}`,
    "Tools:",
    ...tools.map(({ name, description, needs }) =>
      inert(`  ${name}${needs ? ` (needs ${needs})` : ""}: ${description}`),
    ),
  ];
}

export async function askCommand(words: string[], flags: Flags): Promise<number> {
  const { json, quiet, printConfig, graph, capabilities, interactive, tool: tools, ...rest } = flags;
  const options = { ...rest, tools, person: person(), onWarning: say };
  if ([graph, capabilities, interactive, words.length > 0].filter(Boolean).length > 1)
    throw new SetupError("give only one of a question, --interactive, --graph and --capabilities.");
  const show = <Value>(value: Value, lines: (value: Value) => string[]) =>
    json ? printJson(value) : print(...lines(value));
  if (graph) show(describeGraph(), graphLines);
  else if (capabilities) show(await capabilitiesOf(options), capabilityLines);
  else if (printConfig) printJson((await planAsk(options)).config);
  else if (interactive) {
    // A fault in the settings should not wait for the first question.
    await planAsk(options);
    return askInteractively(options, { json, quiet });
  } else {
    const isGiven = words.length > 0 && words.join() !== "-";
    const question = isGiven
      ? words.join(" ")
      : await readInput("question", 4 * limits.questionLength, "Ask a shorter question.");
    const stop = new AbortController();
    onEndingSignals(() => stop.abort());
    const { ok } = await askOnce(
      question,
      { ...options, signal: stop.signal },
      { json, quiet, approver: ({ hold }) => askAtTerminal(hold) },
    );
    return ok ? 0 : 1;
  }
  return 0;
}
