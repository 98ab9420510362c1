/** The stages that write the answer, and the one that decides how. */
import * as z from "zod";
import { type Context, prompt } from "../context.ts";
import type { AgentName, OutcomeOf } from "../graph.ts";
import { languageNames } from "../language.ts";
import { squeezed } from "../quotes.ts";

const routeSchema = z.strictObject({ route: z.enum(["simple", "deep", "risky"]) });

/** A router that fails gets the question the more careful route. */
export async function route({ work, crew }: Context): Promise<OutcomeOf<"route">> {
  const { reply, shortfall } = await crew.structured("router", {
    system: prompt("router"),
    data: { question: work.question },
    schema: routeSchema,
  });
  if (shortfall) work.shortfalls.push(shortfall);
  return reply?.route === "simple" ? "simple" : "deep or risky";
}

async function write(
  { work, crew, calls, desk }: Context,
  agent: AgentName,
  task: string,
  data: object = {},
) {
  const system = [
    prompt(task),
    prompt("writing", { language: languageNames[work.language], tools: calls.catalogue }),
  ].join("\n\n");
  const { reply, shortfall } = await crew.reasoning(
    agent,
    system,
    { question: work.question, ...data },
    desk,
  );
  if (shortfall) work.shortfalls.push(shortfall);
  if (reply) work.drafts.push(reply);
  // So that a run that is stopped before the synthesis still delivers.
  work.answer ??= reply;
  return reply;
}

export async function solve(context: Context): Promise<OutcomeOf<"solve">> {
  return (await write(context, "solver-a", "solver")) ? "answered" : "no answer";
}

export async function solveTwice(context: Context): Promise<OutcomeOf<"solve_twice">> {
  const [a, b] = await Promise.all([
    write(context, "solver-a", "solver"),
    write(context, "solver-b", "second-solver"),
  ]);
  if (a && b) return "two answers";
  return a || b ? "one answer" : "no answer";
}

export async function synthesise(context: Context): Promise<OutcomeOf<"synthesise">> {
  const { work } = context;
  work.answer =
    (await write(context, "synthesiser", "synthesiser", { answers: [...work.drafts] })) ?? work.answer;
  return "done";
}

export async function repair(context: Context): Promise<OutcomeOf<"repair">> {
  const { work, calls } = context;
  const upheld = work.issues.filter(
    ({ open, origin, ruling }) => open && origin === "model" && ruling === "upheld",
  );
  const issues = upheld.map(({ text, quote, reason, evidence }) => ({
    text,
    quote,
    ruling: reason,
    evidence: evidence.map(calls.byId),
  }));
  const repaired = await write(context, "repairer", "repairer", { answer: work.answer, issues });
  if (!repaired || squeezed(repaired) === squeezed(work.answer ?? "")) {
    if (repaired) work.shortfalls.push({ kind: "convergence", text: "the repair changed nothing" });
    return "no new answer";
  }
  work.answer = repaired;
  work.findings = { claims: [], shortfalls: [] };
  // An issue that nobody judged stands for as long as its words do.
  for (const issue of work.issues)
    if (issue.origin === "model")
      issue.open &&= issue.ruling === "unjudged" && squeezed(repaired).includes(squeezed(issue.quote ?? ""));
  return "repaired";
}
