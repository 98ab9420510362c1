/** One question, from start to seal. */
import * as z from "zod";
import { messageOf } from "../../sdk/errors.ts";
import { meter, noUsage, type Totals } from "../chat/meter.ts";
import { agentOptionFields, chatOptionFields, personOf, requireOptions } from "../chat/options.ts";
import { openSwitchboard } from "../chat/switchboard.ts";
import { SetupError } from "../errors.ts";
import { listenerOf } from "../listener.ts";
import { keysOf } from "../secrets/own-keys.ts";
import { openTools } from "../toolbox/session.ts";
import { createCalls } from "./calls.ts";
import { missingTools } from "./capabilities.ts";
import { type Context, newWork, publicClaim, publicIssue } from "./context.ts";
import { createCrew } from "./crew.ts";
import { serveCalculate } from "./desk.ts";
import { limits } from "./graph.ts";
import { languageOf } from "./language.ts";
import { type AskPlan, planAsk } from "./plan.ts";
import { requireRunDir, writeRunDir } from "./run-dir.ts";
import { claimsOf } from "./stages/extract.ts";
import { statusOf } from "./status.ts";
import type { Answer, AnswerEvent, AnswerOptions, Evidence, Happening } from "./types.ts";
import { walk } from "./walk.ts";

const { project, stateDir, baseUrl, model, contextWindow, settings, maxTokens, onWarning } =
  agentOptionFields;
const { person, onApproval, onEvent } = chatOptionFields;
const optionFields = {
  ...{
    project,
    stateDir,
    baseUrl,
    model,
    contextWindow,
    settings,
    maxTokens,
    onWarning,
    person,
    onApproval,
    onEvent,
  },
  tools: z.array(z.string()),
  runDir: z.string().min(1),
  totalTimeout: z.number().positive().max(1_000_000),
  signal: z.instanceof(AbortSignal),
} satisfies Record<keyof AnswerOptions, z.ZodType>;

function tidied(question: unknown): string {
  if (typeof question !== "string") throw new SetupError("the question must be a string.");
  const text = question.replace(/\r\n?/g, "\n").trim().toWellFormed();
  if (!text) throw new SetupError("the question is empty.");
  if (text.length > limits.questionLength)
    throw new SetupError(`the question is over ${limits.questionLength} characters.`);
  return text;
}

async function run(
  plan: AskPlan,
  options: AnswerOptions,
  shared: Omit<Context, "crew" | "calls" | "desk">,
  totals: Totals,
): Promise<Evidence[]> {
  const { work, signal } = shared;
  const { onRecord, settled } = meter(totals, () => {});
  const approver = options.onApproval && {
    ask: options.onApproval,
    person: () => personOf(options),
  };
  await using session = await openTools(plan, options, approver, onRecord);
  const switchboard = await openSwitchboard(session.attended);
  const crew = createCrew(switchboard, plan.model, shared);
  let evidence: Evidence[] = [];
  try {
    const missing = missingTools();
    if (missing.length > 0)
      shared.warn("SymPy is not set up, so most claims cannot be checked. nucleus setup math installs it.");
    const tools = (await session.list(true, signal)).filter(({ name }) => !missing.includes(name));
    const calls = createCalls({ tools, call: session.call }, { ...shared, crew });
    evidence = calls.evidence;
    await walk({ ...shared, crew, calls, desk: await serveCalculate(switchboard, calls) });
  } catch (error) {
    if (error instanceof SetupError) throw error;
    const stopped = options.signal?.aborted ? "it was stopped" : `its ${options.totalTimeout} s ran out`;
    const text = `${signal.aborted ? stopped : messageOf(error)} in the stage ${work.path.at(-1) ?? "route"}`;
    work.shortfalls.push({ kind: "infrastructure", text });
    // An answer that was never extracted still lists what is unchecked.
    if (work.findings.claims.length === 0) work.findings.claims = claimsOf(work.answer ?? "", []);
  }
  await settled();
  return evidence;
}

export async function answerQuestion(given: string, options: AnswerOptions = {}): Promise<Answer> {
  requireOptions(options, optionFields);
  const began = performance.now();
  const elapsed = () => Math.round(performance.now() - began) / 1000;
  const asked = tidied(given);
  const plan = await planAsk(options);
  const runDir = options.runDir === undefined ? undefined : requireRunDir(options.runDir);
  // Sealed records cannot be masked afterwards.
  const question = keysOf(plan.around).reduce((text, key) => text.replaceAll(key, "[masked: key]"), asked);
  const work = newWork(question, languageOf(question) ?? "en");
  const events: AnswerEvent[] = [];

  function emit(happening: Happening): void {
    const event = { ...happening, elapsedSeconds: elapsed() };
    if (runDir) events.push(event);
    listenerOf(options)(event);
  }
  function warn(text: string): void {
    work.warnings.push(text);
    emit({ type: "warning", text });
  }

  const late = new AbortController();
  const timer =
    options.totalTimeout &&
    setTimeout(() => late.abort(), options.totalTimeout * 1000 - (performance.now() - began));
  const signal = AbortSignal.any([late.signal, options.signal ?? late.signal]);
  const totals: Totals = { usage: noUsage, spent: 0 };
  const evidence = await run(plan, options, { work, signal, emit, warn }, totals).finally(() => {
    clearTimeout(timer);
    late.abort();
  });

  const { status, shortfalls } = statusOf(work);
  const claims = work.findings.claims.map((claim) =>
    publicClaim(
      claim.standing === "unchecked" ? { ...claim, reason: claim.reason ?? "the run ended first" } : claim,
    ),
  );
  const answer: Answer = {
    ...{
      v: 1,
      ok: shortfalls.length === 0 && work.answer !== undefined,
      status,
      question,
      language: work.language,
      answer: work.answer,
    },
    ...{ claims, evidence, issues: work.issues.map(publicIssue), shortfalls, warnings: work.warnings },
    ...{
      rounds: work.round,
      path: work.path,
      elapsedSeconds: elapsed(),
      usage: totals.usage,
      out: plan.config.out,
    },
  };
  try {
    if (runDir) writeRunDir(runDir, answer, events);
  } catch (error) {
    warn(`${runDir} was not written: ${messageOf(error)}`);
  }
  return answer;
}
