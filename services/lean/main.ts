/** Holds the problems, and the Lean processes that check candidates against them. */

import { NucleusError } from "../../sdk/errors.ts";
import { type CallContext, defineService } from "../../sdk/index.ts";
import { ownHandles } from "../../sdk/own-handles.ts";
import { explore } from "./explore.ts";
import { type LeanSettings, leanDefaults, lean as service } from "./interface.ts";
import { createPool } from "./pool.ts";
import { type Role, startProcess } from "./process.ts";
import { type Lean, type Posed, type Posing, pose, type Submission, sha256, verify } from "./verifier.ts";

const problems = new Map<string, Posed>();
let lean: Lean | undefined;

function leanOf(call: CallContext): Lean {
  if (lean) return lean;
  const settings: LeanSettings = { ...leanDefaults, ...Object(call.settings) };
  const { workers, importTimeMs, checkTimeMs } = settings;
  const { kernel: _, ...own } = ownHandles(call);
  const kernel = call.handle("kernel");
  const poolOf = (role: Role, busy: number, idle: number) =>
    createPool(() => startProcess(role, settings, kernel, own), {
      busy,
      idle,
      importTimeMs,
    });
  lean = {
    workers: poolOf("worker", workers, 2 * workers + 1),
    judges: poolOf("judge", Math.min(workers, 2), 2),
    checkTimeMs,
  };
  return lean;
}

function posedAs({ target }: CallContext): Posed {
  const posed = problems.get(target);
  if (!posed) throw new NucleusError("not_found", `no problem is posed as "${target}". Call pose first`);
  return posed;
}

async function poseOnce(input: Posing, call: CallContext) {
  const { text } = input;
  const taken = new NucleusError("exists", `another problem is posed as "${call.target}". Choose a new name`);
  if ((problems.get(call.target)?.problem.sha256 ?? sha256(text)) !== sha256(text)) throw taken;
  const posed = await pose(leanOf(call), input, call.caller, call.signal);
  call.signal.throwIfAborted();
  // Another call may have taken the name meanwhile.
  const { problem } = problems.get(call.target) ?? posed;
  if (problem.sha256 !== posed.problem.sha256 || problem.theorem !== posed.problem.theorem) throw taken;
  problems.set(call.target, posed);
  return problem;
}

const verdictOn = (submission: Omit<Submission, "signal">, call: CallContext) =>
  verify(leanOf(call), posedAs(call), { ...submission, signal: call.signal });

const { ops } = service;

export default defineService({
  targets: service.targets,
  ops: {
    pose: { ...ops.pose, run: poseOnce },
    forget: { ...ops.forget, run: (_, call) => void problems.delete(call.target) },
    describe: { ...ops.describe, run: (_, call) => posedAs(call).problem },
    check: {
      ...ops.check,
      run: ({ candidate }, call) => verdictOn({ candidate, caller: call.caller }, call),
    },
    confirm: { ...ops.confirm, run: ({ candidate }, call) => verdictOn({ candidate }, call) },
    lemma: {
      ...ops.lemma,
      run: ({ candidate, name }, call) => verdictOn({ candidate, lemma: name, caller: call.caller }, call),
    },
    explore: {
      ...ops.explore,
      run: async (input, call) => ({
        attempts: await explore(leanOf(call), posedAs(call), input, call.signal),
      }),
    },
  },
});
