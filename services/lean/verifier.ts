/** A verdict: a worker turns the candidate into data, and a judge in another sandbox decides on that. */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { NucleusError } from "../../sdk/errors.ts";
import { unseenAdvice } from "../../sdk/saved.ts";
import { Fault } from "../../sdk/warm.ts";
import { acceptedSchema, problemSchema, reportSchema } from "./answers.ts";
import { kernelWarning, type Problem, type Verdict } from "./interface.ts";
import { requireLegible } from "./plain.ts";
import type { Lease, Pool } from "./pool.ts";

export interface Lean {
  workers: Pool;
  judges: Pool;
  checkTimeMs: number;
}

export interface Posing {
  text: string;
  theorem?: string;
  plain: boolean;
}

export interface Posed {
  /** The judge's request that reads it. */
  request: Posing & { op: "pose"; key: string };
  /** A problem's text runs in the judge, so each process that poses has judges of its own. */
  poser: string;
  imports: string[];
  problem: Problem;
}

export interface Submission {
  candidate: string;
  /** A helper theorem to check, in place of the problem's. */
  lemma?: string;
  /** Whose warm worker to use. Without one, both sandboxes are fresh. */
  caller?: string;
  signal: AbortSignal;
}

/** How long a worker has to notice that its time is up, before it is killed. */
export const graceMs = 2000;

export const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");
export const plain = (text: string): string => text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");

function reasonOf(error: unknown, { checkTimeMs }: Lean): string {
  if (!(error instanceof Fault)) throw error;
  return error.kind === "time"
    ? `${error.message} after ${checkTimeMs / 1000} s (the setting lean.checkTimeMs)`
    : error.message;
}

/** Lean says only "expected token" of a character that nobody can see, and takes a file of lone CRs for one line. */
function withCause(reason: string, text: string, places: { line: number; column: number }[]): string {
  if (text.includes("\r") && !text.includes("\n"))
    return `${reason}. Its lines end in a carriage return alone, which Lean does not take. Save it with LF`;
  const lines = text.split("\n");
  for (const { line, column } of places) {
    const advice = unseenAdvice([...(lines[line - 1] ?? "")][column - 1] ?? "");
    if (advice) return `${reason}. At line ${line}, column ${column}, ${advice}`;
  }
  return reason;
}

export async function pose(
  lean: Lean,
  { text: written, theorem, plain: isPlain }: Posing,
  caller: string,
  signal: AbortSignal,
): Promise<Posed> {
  const text = plain(written);
  if (isPlain) requireLegible(text);
  const key = sha256(JSON.stringify([text, theorem, isPlain]));
  const request = { op: "pose", key, text, theorem, plain: isPlain } as const;
  // No problem's code has run in a judge that reads plain ones.
  const poser = isPlain ? `plain ${caller}` : caller;
  for (let tries = 1; ; tries++) {
    let wasWarm = false;
    try {
      using judge = await lean.judges.lease({ text, owner: poser, signal });
      wasWarm = judge.warm;
      const { value } = await judge.process.ask(request, problemSchema, lean.checkTimeMs, signal);
      return { request, poser, imports: judge.imports, problem: { ...value, sha256: sha256(written) } };
    } catch (error) {
      // Earlier problems may have used up its memory.
      if (error instanceof Fault && error.kind === "ended" && wasWarm && tries === 1) continue;
      const reason = reasonOf(error, lean);
      const [, line = 0, column = 0] = (/^line (\d+), column (\d+)/.exec(reason) ?? []).map(Number);
      throw new NucleusError(
        "invalid",
        `the problem cannot be used: ${withCause(reason, text, [{ line, column }])}`,
      );
    }
  }
}

async function elaborate(
  lean: Lean,
  { imports, problem }: Posed,
  { candidate, lemma, caller, signal }: Submission,
) {
  const text = plain(candidate);
  const timeMs = lean.checkTimeMs;
  const request = {
    op: "submit",
    text,
    name: lemma ?? problem.theorem,
    exact: lemma === undefined,
    imports,
    timeMs,
    // The problem's own macros are no cause to replace a warm worker.
    trustedBytes: text.startsWith(problem.preamble) ? Buffer.byteLength(problem.preamble) : 0,
  };
  for (let tries = 1; ; tries++) {
    // One caller's candidates never run where another's will.
    using worker = await lean.workers.lease({ text, imports, owner: caller, signal });
    try {
      const { value, rows } = await worker.process.ask(request, reportSchema, timeMs + graceMs, signal);
      if (!value) throw new Fault("time", "the worker ran out of time");
      return { ...value, rows };
    } catch (error) {
      // An earlier candidate may have used up its memory.
      if (!(error instanceof Fault && error.kind === "ended" && worker.warm && tries === 1)) throw error;
    }
  }
}

/** A fault here is not the candidate's, so it is no verdict. */
async function judgeOf(
  lean: Lean,
  { request, poser, imports }: Posed,
  { caller, signal }: Submission,
): Promise<Lease> {
  let judge: Lease | undefined;
  try {
    judge = await lean.judges.lease({ text: request.text, imports, owner: caller && poser, signal });
    await judge.process.ask(request, problemSchema, lean.checkTimeMs, signal);
    return judge;
  } catch (error) {
    judge?.[Symbol.dispose]();
    throw new NucleusError(
      "unavailable",
      `the judge cannot read the problem again: ${reasonOf(error, lean)}`,
    );
  }
}

export async function verify(lean: Lean, posed: Posed, submission: Submission): Promise<Verdict> {
  const { problem } = posed;
  const { candidate, lemma, caller, signal } = submission;
  const verdict: Verdict = {
    verified: false,
    errors: [],
    goals: [],
    axioms: [],
    lean: problem.lean,
    warning: kernelWarning(problem.lean),
    problem: problem.sha256,
    candidate: sha256(candidate),
    fresh: caller === undefined,
  };
  try {
    const { errors, goals, rows } = await elaborate(lean, posed, submission);
    Object.assign(verdict, { errors, goals });
    const [first] = errors;
    if (first || !rows) {
      const reason = first
        ? `Lean reports an error at line ${first.line}: ${first.text.split("\n")[0]}`
        : `it declares no theorem ${lemma ?? problem.theorem}`;
      return { ...verdict, reason: withCause(reason, plain(candidate), errors) };
    }

    using judge = await judgeOf(lean, posed, submission);
    const request = { op: "judge", key: posed.request.key, rows, lemma };
    const { value } = await judge.process.ask(request, acceptedSchema, lean.checkTimeMs, signal);
    return { ...verdict, verified: true, axioms: value.axioms.sort() };
  } catch (error) {
    return { ...verdict, reason: reasonOf(error, lean) };
  }
}
