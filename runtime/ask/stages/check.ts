import type { Tried } from "../calls.ts";
import type { Context, OpenClaim } from "../context.ts";
import type { OutcomeOf } from "../graph.ts";
import { around } from "../quotes.ts";

/** A tool that ran has supported nothing until its own verdict says so. */
function whyNot(tried: Tried): string | undefined {
  if ("refusal" in tried) return tried.refusal;
  const { id, verdict, error, note } = tried.evidence;
  if (verdict === "holds") return undefined;
  if (error) return `${id} failed: ${error}`;
  return verdict
    ? `${id} could not decide it${note ? `: ${note}` : ""}`
    : `${id} computed a value, and was given no claim to decide`;
}

async function checkOne({ work, calls }: Context, claim: OpenClaim): Promise<void> {
  const { text, quote, kind, words, at } = claim;
  const purpose = { claim: text, quote, surroundings: around(work.answer ?? "", at) };
  const planned = claim.planned.splice(0);
  // A repair may have added the condition that an old call lacks, so that call is reviewed against the new answer.
  const again = claim.against.splice(0).map((call) => calls.make(call, { ...purpose, answer: work.answer }));
  const fresh = planned.map((call) =>
    calls.make(call, { ...purpose, otherCalls: planned.filter((other) => other !== call) }),
  );
  const [old, tried] = await Promise.all([Promise.all(again), Promise.all(fresh)]);
  const evidence = [...old, ...tried].flatMap((one) => ("evidence" in one ? one.evidence : []));
  const shortfalls = [...old, ...tried].flatMap((one) => ("shortfall" in one && one.shortfall) || []);
  work.findings.shortfalls.push(...shortfalls);
  claim.evidence = [...new Set(evidence.map(({ id }) => id))];
  const failing = [...new Set(evidence)].filter(({ verdict }) => verdict === "fails");
  if (failing.length > 0) {
    const against = failing.map(({ tool, arguments: args }) => ({ tool, arguments: args }));
    work.refuted.push({ text, quote, kind, words, calls: against });
    Object.assign(claim, { standing: "contradicted", reason: undefined, isFaulty: false });
  } else if (planned.length > 0) {
    claim.reason = tried.map(whyNot).find(Boolean);
    claim.standing = claim.reason ? "unchecked" : "supported";
    claim.isFaulty = claim.standing === "unchecked" && shortfalls.length === 0;
  }
}

export async function check(context: Context): Promise<OutcomeOf<"check">> {
  const { findings } = context.work;
  const due = findings.claims.filter(({ planned, against }) => planned.length + against.length > 0);
  await Promise.all(due.map((claim) => checkOne(context, claim)));
  if (findings.hasReplanned || !findings.claims.some(({ isFaulty }) => isFaulty)) return "done";
  findings.hasReplanned = true;
  return "faulty calls, for the first time in the round";
}
