/** What the stages of one question share. */
import { promptsOf } from "../prompts.ts";
import type { Desk } from "../team/tools.ts";
import type { Calls } from "./calls.ts";
import type { Crew } from "./crew.ts";
import type { StageName } from "./graph.ts";
import type { Range } from "./quotes.ts";
import type { Answer, Claim, Happening, Issue, Shortfall } from "./types.ts";

export const prompt = promptsOf("ask");

export interface Call {
  tool: string;
  arguments: Record<string, unknown>;
}

export interface OpenClaim extends Claim {
  at: Range;
  /** What stays the same while the answer makes this claim, however a model quotes it. */
  words: string;
  /** The numbers that a faithful call must have. */
  numerals: string[];
  /** Those that the `check` stage is to make. */
  planned: Call[];
  /** Those that contradicted the same words before a repair. No planner can leave them out. */
  against: Call[];
  /** Its calls were refused or gave no verdict, so another plan could do better. */
  isFaulty?: boolean;
}

export interface OpenIssue extends Issue {
  /** The same in each round in which it is the same issue. */
  key: string;
}

/** What has been found of one text of the answer. A repair starts it afresh. */
interface Findings {
  claims: OpenClaim[];
  shortfalls: Shortfall[];
  hasReplanned?: boolean;
}

export interface Work extends Pick<Answer, "question" | "language" | "answer" | "warnings"> {
  drafts: string[];
  findings: Findings;
  issues: OpenIssue[];
  /** The claims that a tool has contradicted, in any round. */
  refuted: (Pick<OpenClaim, "quote" | "text" | "kind" | "words"> & { calls: Call[] })[];
  /** Those that no later round makes good. */
  shortfalls: Shortfall[];
  round: number;
  path: StageName[];
}

export interface Context {
  work: Work;
  crew: Crew;
  calls: Calls;
  desk: Desk;
  signal: AbortSignal;
  emit(happening: Happening): void;
  warn(text: string): void;
}

export const newWork = (question: string, language: Work["language"]): Work => ({
  ...{
    question,
    language,
    drafts: [],
    issues: [],
    refuted: [],
    shortfalls: [],
    warnings: [],
    round: 0,
    path: [],
  },
  findings: { claims: [], shortfalls: [] },
});

export const publicClaim = ({ id, text, quote, kind, standing, evidence, reason }: Claim): Claim => ({
  id,
  text,
  quote,
  kind,
  standing,
  evidence,
  reason,
});
export const publicIssue = ({ key: _, ...issue }: OpenIssue): Issue => issue;
