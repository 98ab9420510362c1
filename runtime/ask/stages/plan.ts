import * as z from "zod";
import { clipped } from "../../text.ts";
import { type Calls, jsonIn } from "../calls.ts";
import { type Call, type Context, type OpenClaim, prompt } from "../context.ts";
import type { OutcomeOf } from "../graph.ts";
import { numeralsIn } from "../items.ts";
import { squeezed } from "../quotes.ts";

const claimsInOnePlan = 6;
const callsForOneClaim = 3;

/** The arguments are a list, since some servers hold an object to the keys that a schema lists. */
const schemaFor = (claims: OpenClaim[], tools: string[]) =>
  z.strictObject({
    checks: z.array(
      z.strictObject({
        claim: z.enum(claims.map(({ id }) => id)),
        tool: z.enum(["none", "evidence", ...tools]),
        arguments: z.array(z.strictObject({ name: z.string(), value: z.string() })),
        note: z.string().describe("For evidence, its id. For none, the reason."),
      }),
    ),
  });

type Check = z.infer<ReturnType<typeof schemaFor>>["checks"][number];
type Planned = { calls: Call[] } | { reason: string; isFault: boolean };

function callOf({ tool, arguments: given, note }: Check, calls: Calls): Call | string {
  if (tool !== "evidence") {
    const read = (name: string, value: string) =>
      calls.takesText(tool, name) ? value : (jsonIn(value) ?? value);
    return { tool, arguments: Object.fromEntries(given.map(({ name, value }) => [name, read(name, value)])) };
  }
  const found = calls.byId(note.trim());
  return found
    ? { tool: found.tool, arguments: found.arguments }
    : `there is no evidence ${JSON.stringify(clipped(note, 40))}`;
}

/** With these, an expression always equals itself. An integral or a limit need not. */
const comparing = /^math_(?:operator|simplify|quantity|numeric|matrix)$/;
const isCircular = ({ tool, arguments: { expression, claim } }: Call) =>
  comparing.test(tool) && claim !== undefined && squeezed(String(expression)) === squeezed(String(claim));

function plannedFor({ id, numerals }: OpenClaim, checks: Check[], calls: Calls): Planned {
  const fault = (reason: string) => ({ reason, isFault: true });
  const own = checks.filter(({ claim }) => claim === id);
  const made = own.filter(({ tool }) => tool !== "none").map((check) => callOf(check, calls));
  if (made.length === 0) {
    const reason = own[0]?.note.trim();
    return reason
      ? { reason: clipped(reason, 500), isFault: false }
      : fault("the plan gives neither a call nor a reason");
  }
  const wrong = made.find((call) => typeof call === "string");
  if (wrong) return fault(wrong);
  if (made.length > callsForOneClaim) return fault(`the plan has over ${callsForOneClaim} calls`);
  const planned = made.filter((call) => typeof call !== "string");
  if (planned.some(isCircular)) return fault("a call compares the claim with itself");
  // A planner that puts the right number in place of the answer's would have a wrong answer supported.
  const given = numeralsIn(JSON.stringify(made).replaceAll(",", ", "));
  const missing = numerals.find((numeral) => !given.includes(numeral));
  return missing ? fault(`the planned calls lack the answer's own digits ${missing}`) : { calls: planned };
}

async function planSome({ work, crew, calls }: Context, claims: OpenClaim[]): Promise<void> {
  const { reply, shortfall } = await crew.structured("planner", {
    system: prompt("planner", { tools: calls.catalogue }),
    data: {
      ...{ question: work.question, answer: work.answer },
      claims: claims.map(({ id, text, quote, reason }) => ({
        id,
        text,
        quote,
        whyTheLastPlanFailed: reason,
      })),
      evidence: calls.evidence.filter(({ verdict }) => verdict === "holds" || verdict === "fails").slice(-20),
    },
    schema: schemaFor(claims, calls.names),
    faultsOf: ({ checks }) =>
      claims.flatMap((claim) => {
        const planned = plannedFor(claim, checks, calls);
        return "reason" in planned && planned.isFault ? `${claim.id}: ${planned.reason}` : [];
      }),
  });
  if (shortfall) work.findings.shortfalls.push(shortfall);
  for (const claim of claims) {
    const planned = reply ? plannedFor(claim, reply.checks, calls) : { reason: "no plan was made for it" };
    if ("calls" in planned) claim.planned = planned.calls;
    else claim.reason = planned.reason;
  }
}

export async function plan(context: Context): Promise<OutcomeOf<"plan">> {
  const due = context.work.findings.claims.filter(
    ({ standing, reason, isFaulty }) => isFaulty || (standing === "unchecked" && !reason),
  );
  const parts = Array.from({ length: Math.ceil(due.length / claimsInOnePlan) }, (_, at) =>
    due.slice(at * claimsInOnePlan, (at + 1) * claimsInOnePlan),
  );
  await Promise.all(parts.map((claims) => planSome(context, claims)));
  return "done";
}
