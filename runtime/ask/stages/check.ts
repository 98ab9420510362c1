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
  const purpose = {
    claim: claim.text,
    quote: claim.quote,
    surroundings: around(work.answer ?? "", claim.at),
  };
  const tried = await Promise.all(claim.planned.splice(0).map((call) => calls.make(call, purpose)));
  const evidence = tried.flatMap((one) => ("evidence" in one ? one.evidence : []));
  const shortfalls = tried.flatMap((one) => ("shortfall" in one && one.shortfall) || []);
  work.findings.shortfalls.push(...shortfalls);
  claim.evidence = [...new Set(evidence.map(({ id }) => id))];
  const isContradicted = evidence.some(({ verdict }) => verdict === "fails");
  claim.reason = isContradicted ? undefined : tried.map(whyNot).find(Boolean);
  claim.standing = isContradicted ? "contradicted" : claim.reason ? "unchecked" : "supported";
  claim.isFaulty = claim.standing === "unchecked" && shortfalls.length === 0;
}

export async function check(context: Context): Promise<OutcomeOf<"check">> {
  const { findings } = context.work;
  await Promise.all(
    findings.claims.filter(({ planned }) => planned.length > 0).map((claim) => checkOne(context, claim)),
  );
  if (findings.hasReplanned || !findings.claims.some(({ isFaulty }) => isFaulty)) return "done";
  findings.hasReplanned = true;
  return "faulty calls, for the first time in the round";
}
