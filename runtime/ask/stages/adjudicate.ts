import * as z from "zod";
import { clipped } from "../../text.ts";
import { type Context, type OpenIssue, prompt, publicIssue } from "../context.ts";
import { limits, type OutcomeOf } from "../graph.ts";

const rulingSchema = z.strictObject({
  reason: z.string(),
  upheld: z.boolean(),
  origin: z.enum(["model", "input"]),
});

/** It sees this issue alone, and not who raised it. */
async function judge({ work, crew, calls, warn }: Context, issue: OpenIssue): Promise<void> {
  const { id, text, quote, origin, evidence, raisedBy } = issue;
  const { reply, shortfall } = await crew.structured("adjudicator", {
    ...{ system: prompt("adjudicator"), schema: rulingSchema },
    data: {
      question: work.question,
      answer: work.answer,
      issue: { text, quote, origin, evidence: evidence.map(calls.byId) },
    },
  });
  if (!reply) return warn(`${id} was not judged, so nothing is rewritten for it: ${shortfall?.text}`);
  const isFact = raisedBy.includes("evidence") || raisedBy.includes("code");
  issue.ruling = reply.upheld || isFact ? "upheld" : "dismissed";
  issue.reason = `${reply.upheld || !isFact ? "" : "Evidence outranks this opinion: "}${clipped(reply.reason, 2000)}`;
  // The blame lies with the question only if the reviewer and the adjudicator both put it there.
  if (reply.upheld && reply.origin === "model") issue.origin = "model";
}

export async function adjudicate(context: Context): Promise<OutcomeOf<"adjudicate">> {
  const { work, emit } = context;
  const fresh = work.issues.filter(({ round }) => round === work.round);
  await Promise.all(
    fresh.map(async (issue) => {
      const judged = work.issues.find(
        ({ round, key, text }) => round < work.round && key === issue.key && text === issue.text,
      );
      if (judged)
        Object.assign(issue, { ruling: judged.ruling, reason: judged.reason, origin: judged.origin });
      else await judge(context, issue);
      if (judged) judged.open = false;
      issue.open = issue.ruling !== "dismissed";
      emit({ type: "issue", issue: publicIssue(issue) });
    }),
  );

  const toRepair = fresh.filter(({ ruling, origin }) => ruling === "upheld" && origin === "model");
  if (toRepair.length === 0) return "nothing to repair";
  const timesUpheld = ({ key }: OpenIssue) =>
    work.issues.filter((issue) => issue.key === key && issue.ruling === "upheld").length;
  const stubborn = toRepair.find((issue) => timesUpheld(issue) >= limits.recurrences);
  if (!stubborn && work.round < limits.rounds) return "upheld";
  const text = stubborn
    ? `${stubborn.id} was upheld in ${limits.recurrences} rounds`
    : `issues were still upheld in round ${limits.rounds}, the last`;
  work.shortfalls.push({ kind: "convergence", text });
  return stubborn ? "an issue keeps coming back" : "the last round";
}
