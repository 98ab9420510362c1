/** Tries proofs in a warm worker. Its word is no verdict, so all callers share these workers. */
import { Buffer } from "node:buffer";
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import { Fault } from "../../sdk/warm.ts";
import { reportSchema } from "./answers.ts";
import type { Attempt, Diagnostic, lean as service } from "./interface.ts";
import type { Lease } from "./pool.ts";
import { graceMs, type Lean, type Posed, plain } from "./verifier.ts";

/** No process has this name. */
const everyone = "*";
/** A result must fit in one message. */
const mostBytes = 3 << 20;

const failed = (text: string): Attempt => ({
  errors: [{ line: 1, column: 1, text }],
  goals: [],
  timedOut: false,
});
const timedOut: Attempt = { ...failed("it ran out of time"), timedOut: true };

/** Moves a position in `before + proof` to one in the proof. Lean counts columns in code points. */
function relativeTo(before: string) {
  const lines = before.split("\n");
  const width = [...(lines.at(-1) ?? "")].length;
  return <Placed extends Diagnostic>(placed: Placed): Placed => {
    const line = placed.line - lines.length + 1;
    const column = line > 1 ? placed.column : line === 1 ? placed.column - width : 1;
    return { ...placed, line: Math.max(line, 1), column: Math.max(column, 1) };
  };
}

export async function explore(
  lean: Lean,
  { problem, imports }: Posed,
  {
    lemmas,
    statement = problem.statement,
    proofs,
    timeMs,
    untilProved,
  }: z.infer<typeof service.ops.explore.input>,
  signal: AbortSignal,
): Promise<Attempt[]> {
  // A theorem of a `mutual` block is tried by itself, since the block's end lies after the proof.
  const standsAlone = statement === problem.statement && !/^mutual\s/.test(problem.head);
  const head = standsAlone ? problem.head : "theorem nucleus_goal";
  const before = `${head}${plain(statement)} := `;
  const moved = relativeTo(before);
  const limit = Math.min(timeMs, lean.checkTimeMs);
  const attempts: Attempt[] = [];
  let bytes = 0;
  const isDone = () => {
    const last = attempts.at(-1);
    return (
      attempts.length === proofs.length ||
      (untilProved && last?.errors.length === 0 && last.goals.length === 0)
    );
  };

  async function attempt({ process }: Lease, proof: string): Promise<Attempt> {
    try {
      const request = { op: "attempt", text: before + plain(proof), timeMs: limit };
      const { value } = await process.ask(request, reportSchema, limit + graceMs, signal);
      if (!value) return timedOut;
      const size = Buffer.byteLength(JSON.stringify(value));
      if (bytes + size > mostBytes)
        return failed("its goals do not fit in the answer. Try fewer proofs at once");
      bytes += size;
      return { errors: value.errors.map(moved), goals: value.goals.map(moved), timedOut: false };
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      return error.kind === "time" ? timedOut : failed(error.message.slice(0, 1000));
    }
  }

  try {
    while (!isDone()) {
      using worker = await lean.workers.lease({ text: problem.preamble, imports, owner: everyone, signal });
      const request = { op: "prepare", text: problem.preamble, lemmas: plain(lemmas) };
      await worker.process.ask(request, z.null(), lean.checkTimeMs, signal);
      do attempts.push(await attempt(worker, proofs[attempts.length] ?? ""));
      while (!isDone() && !worker.process.isSpent());
    }
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    if (error.kind === "refused" && !lemmas) throw new NucleusError("unavailable", error.message);
    while (!isDone()) attempts.push(failed(error.message.slice(0, 1000)));
  }
  return attempts;
}
