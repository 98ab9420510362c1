/** The moves that ask a model: for a whole proof, a sketch, or a repair. */
import { messageOf } from "../../sdk/errors.ts";
import { filled } from "../../sdk/filled.ts";
import type { Attempt } from "../../services/lean/interface.ts";
import { candidateOf, type Desk, type Found, isProof, proved } from "./desk.ts";
import { type Candidate, lemmasAtHand } from "./interface.ts";
import goalPrompt from "./prompts/goal.md";
import lemmasPrompt from "./prompts/lemmas.md";
import plansPrompt from "./prompts/plans.md";
import repairPrompt from "./prompts/repair.md";
import sketchPrompt from "./prompts/sketch.md";
import system from "./prompts/system.md";
import { planIn, proofsIn, withHole } from "./replies.ts";

const mostHoles = 5;

function promptFor({ problem, statement, lemmas, move, failed }: Desk, plans: string[]): string {
  const stated = lemmas.slice(-lemmasAtHand.shown).map((lemma) => `theorem ${lemma.name} ${lemma.statement}`);
  const errors =
    failed?.errors.map(({ line, column, text }) => `line ${line}, column ${column}: ${text}`) ?? [];
  const parts = [
    filled(goalPrompt, { preamble: problem.preamble.trim(), statement: statement.trim() }),
    stated.length > 0 && filled(lemmasPrompt, { lemmas: stated.join("\n") }),
    plans.length > 0 && filled(plansPrompt, { plans: plans.map((plan) => `- ${plan}`).join("\n") }),
    move === "sketch" && sketchPrompt,
    failed && filled(repairPrompt, { proof: failed.proof, errors: errors.join("\n\n") }),
  ];
  return parts
    .flatMap((part) => (part ? part.trim() : []))
    .join("\n\n")
    .toWellFormed();
}

/** What is left of a failed proof once its failing steps are holes. */
async function salvage(desk: Desk, failed: string, first: Attempt): Promise<Candidate | undefined> {
  let [proof, attempt]: [string, Attempt | undefined] = [failed, first];
  for (let holes = 0; holes < mostHoles; holes++) {
    const error =
      attempt?.errors.find(({ text }) => !text.startsWith("unsolved goals")) ?? attempt?.errors[0];
    const next = error && withHole(proof, error);
    if (!next || next === proof) break;
    proof = next;
    [attempt] = await desk.attempt([proof], { timeMs: desk.timeMs * 4 });
  }
  return candidateOf(proof, attempt);
}

export async function askModel(desk: Desk): Promise<Found> {
  const text = promptFor(desk, await desk.reach.plans());
  let reply: string;
  try {
    reply = await desk.reach.complete({ system, messages: [{ role: "user", text }] });
  } catch (error) {
    return { modelFault: messageOf(error).slice(0, 1000) };
  }
  const plan = planIn(reply);
  if (plan) await desk.reach.announce(plan.toWellFormed());

  const proofs = proofsIn(reply);
  const attempts = await desk.attempt(proofs, { timeMs: desk.timeMs * 4, untilProved: true });
  const whole = proofs[attempts.findIndex(isProof)];
  if (whole) return proved(whole);
  const [[proof], [attempt]] = [proofs, attempts];
  if (!proof || !attempt) return undefined;
  const errors = attempt.timedOut
    ? [{ line: 1, column: 1, text: "the proof took too long to check" }]
    : attempt.errors.slice(0, 8).map((error) => ({ ...error, text: error.text.slice(0, 2000) }));
  const sketch = await salvage(desk, proof, attempt);
  return {
    candidates: [...(errors.length > 0 ? [{ proof, holes: [], errors }] : []), ...(sketch ? [sketch] : [])],
  };
}
