/** Reviewers only raise issues. Code checks each one's quote and evidence, and merges those that are the same. */
import * as z from "zod";
import { clipped } from "../../text.ts";
import { type Context, type OpenIssue, prompt, publicClaim } from "../context.ts";
import { limits, type OutcomeOf } from "../graph.ts";
import { languageNames, languageOf } from "../language.ts";
import { locate, overlaps, type Range, squeezed } from "../quotes.ts";

const aspects = {
  "physics-reviewer": ["form", "physics"],
  "teaching-reviewer": ["requirements", "teaching"],
} as const;

interface Raised extends Pick<OpenIssue, "origin" | "raisedBy" | "text" | "evidence" | "key"> {
  at?: Range;
}

async function opinionsOf({ work, crew, calls }: Context, reviewer: keyof typeof aspects): Promise<Raised[]> {
  const { question, answer = "", findings } = work;
  const issueSchema = z.strictObject({
    aspect: z.enum(aspects[reviewer]),
    origin: z.enum(["model", "input"]),
    quote: z.string(),
    text: z.string(),
    evidence: z.array(z.string()),
  });
  type Opinion = z.infer<typeof issueSchema>;
  const placeOf = ({ origin, quote }: Opinion) => locate(origin === "input" ? question : answer, quote);

  function faultOf(issue: Opinion): string | undefined {
    const { origin, quote, text, evidence } = issue;
    if (!text.trim()) return "an issue has no text";
    const unknown = evidence.find((id) => !calls.byId(id));
    if (unknown !== undefined) return `there is no evidence ${JSON.stringify(clipped(unknown, 40))}`;
    if (placeOf(issue) || (origin === "model" && !quote.trim())) return undefined;
    return `the ${origin === "input" ? "question" : "answer"} does not hold the quote ${JSON.stringify(clipped(quote, 100))}`;
  }

  const cited = new Set(findings.claims.flatMap((claim) => claim.evidence));
  const { reply, shortfall } = await crew.structured(reviewer, {
    system: `${prompt(reviewer)}\n\n${prompt("issues", { most: String(limits.issuesEach) })}`,
    data: {
      question,
      answer,
      claims: findings.claims.map(publicClaim),
      evidence: [...cited].map(calls.byId),
    },
    schema: z.strictObject({ issues: z.array(issueSchema) }),
    faultsOf: ({ issues }) =>
      issues.length > limits.issuesEach
        ? [`it has over ${limits.issuesEach} issues`]
        : issues.flatMap((issue) => faultOf(issue) ?? []),
  });
  if (shortfall) findings.shortfalls.push(shortfall);
  return (reply?.issues ?? [])
    .filter((issue) => !faultOf(issue))
    .slice(0, limits.issuesEach)
    .map((issue) => {
      const { origin, aspect, quote, text, evidence } = issue;
      return {
        origin,
        evidence,
        text: clipped(text, 2000),
        raisedBy: [reviewer],
        at: placeOf(issue),
        key: `${origin} ${squeezed(quote) || aspect}`,
      };
    });
}

/** No model has a say in these. */
function findingsOfCode({ work: { findings, answer = "", language }, calls }: Context): Raised[] {
  const contradictions = findings.claims
    .filter(({ standing }) => standing === "contradicted")
    .map(({ at, words, evidence: ids }): Raised => {
      const evidence = ids.filter((id) => calls.byId(id)?.verdict === "fails");
      return {
        origin: "model",
        raisedBy: ["evidence"],
        text: `A tool contradicts this: see ${evidence.join(", ")}.`,
        evidence,
        at,
        key: `evidence ${words}`,
      };
    });
  if ((languageOf(answer) ?? language) === language) return contradictions;
  const text = `The answer is not in ${languageNames[language]}, as the question is.`;
  return [...contradictions, { origin: "model", raisedBy: ["code"], text, evidence: [], key: "language" }];
}

const union = (a: string[], b: string[]) => [...new Set([...a, ...b])];

/** Two with one origin are the same if their quotes overlap. The first keeps its key. */
function merged(all: Raised[]): Raised[] {
  const kept: Raised[] = [];
  for (const issue of all) {
    const twin = kept.find(
      ({ origin, key, at }) =>
        origin === issue.origin && (key === issue.key || (at && issue.at && overlaps(at, issue.at))),
    );
    if (!twin) kept.push(issue);
    else
      Object.assign(twin, {
        text: union(twin.text.split("\n"), issue.text.split("\n")).join("\n"),
        raisedBy: union(twin.raisedBy, issue.raisedBy),
        evidence: union(twin.evidence, issue.evidence),
      });
  }
  return kept;
}

export async function review(context: Context): Promise<OutcomeOf<"review">> {
  const { work } = context;
  const opinions = await Promise.all([
    opinionsOf(context, "physics-reviewer"),
    opinionsOf(context, "teaching-reviewer"),
  ]);
  const before = work.issues.length;
  for (const { at, ...issue } of merged([...findingsOfCode(context), ...opinions.flat()])) {
    const source = issue.origin === "input" ? work.question : (work.answer ?? "");
    // The question never changes, so an issue with it is the same issue in every round.
    const isKnown =
      at &&
      issue.origin === "input" &&
      work.issues.some(
        ({ origin, quote = "" }) => origin === "input" && overlaps(at, locate(source, quote) ?? [0, 0]),
      );
    if (!isKnown)
      work.issues.push({
        id: `i${work.issues.length + 1}`,
        round: work.round,
        ...issue,
        quote: at && source.slice(...at),
        ruling: "unjudged",
        open: true,
      });
  }
  return work.issues.length > before ? "issues" : "no issue";
}
