/** What a worker of a proof search is given, and what it hands back. All of it is plain data. */
import * as z from "zod";
import type { Problem } from "../../services/lean/interface.ts";

const searchMoves = [
  "tactics",
  "induction",
  "cases",
  "witness",
  "generalise",
  "conjecture",
  "lemmas",
] as const;
const modelMoves = ["model", "sketch", "repair"] as const;
export const moveSchema = z.enum([...searchMoves, ...modelMoves]);

const text = z.string().max(1 << 16);
const place = { line: z.int().min(1), column: z.int().min(1) };

export const errorSchema = z.object({ line: z.int(), column: z.int(), text });

/** A proof of a goal. With `holes` it still needs those, and with `errors` it is only good for repair. */
const candidateSchema = z.strictObject({
  proof: text,
  /** `args` are the names that the hole's lemma is applied to. */
  holes: z.array(z.strictObject({ ...place, statement: text, args: z.array(text).max(256) })).max(32),
  errors: z.array(errorSchema).max(8),
});

/** A worker's word. Nothing in it can mark a goal as proved. */
export const outcomeSchema = z.strictObject({
  candidates: z.array(candidateSchema).max(16).default([]),
  /** Statements that may be worth having as lemmas. */
  conjectures: z.array(text).max(16).default([]),
  /** Values for which the goal is false. */
  counterexample: text.optional(),
  /** A tactic was cut short, so more time could help. */
  timedOut: z.boolean().default(false),
  /** Why the model gave no reply. */
  modelFault: text.optional(),
});

export const planSchema = z.strictObject({ plan: z.string().max(500) });

export type Move = z.infer<typeof moveSchema>;
export type Candidate = z.infer<typeof candidateSchema>;
export type Outcome = z.infer<typeof outcomeSchema>;

const lemmaSchema = z.strictObject({
  name: z.string(),
  statement: z.string(),
  /** It was stated for its own sake, and is not just one case of a proof. */
  general: z.boolean(),
});

/** Of the latest lemmas: how many a model is shown, and how many general ones a move tries. */
export const lemmasAtHand = { shown: 20, general: 8 };

/** An assignment without its problem, which each host poses for itself. */
export const assignmentSchema = z.strictObject({
  statement: z.string(),
  isRoot: z.boolean(),
  move: moveSchema,
  /** For each tactic. */
  timeMs: z.int().min(1),
  lemmas: z.array(lemmaSchema),
  /** What `repair` starts from. */
  failed: candidateSchema.omit({ holes: true }).optional(),
});
export type Assignment = z.infer<typeof assignmentSchema> & { problem: Problem };

export interface WorkerArgs {
  /** The target of its calls to `lean` and `board`. */
  problem: string;
  model?: string;
}

export const isModelMove = (move: Move): boolean => modelMoves.some((one) => one === move);

const nameCharacter = String.raw`[\p{L}\p{N}_'!?]`;
/** Matches the Lean names that fit `pattern`, where they stand whole. */
export const wholeMatch = (pattern: string): RegExp =>
  new RegExp(`(?<!${nameCharacter}|\\.)${pattern}(?!${nameCharacter})`, "gu");

export const wholeName = (name: string): RegExp => wholeMatch(RegExp.escape(name));

export const mentions = (source: string, name: string): boolean => wholeName(name).test(source);

/** A name and its statement. Universe parameters must touch the name. */
export const signature = (name: string, statement: string): string =>
  `${name}${statement.startsWith(".{") ? "" : " "}${statement.trim()}`;

export const proofSuffix = ".proof.lean";
export const proofPathOf = (problem: string): string => problem.replace(/(\.lean)?$/, proofSuffix);

/** What an agent asks of its conversation's `prover` service. With `model`, it lends a handle of that name. */
export const searchRequestSchema = z.strictObject({
  text: z.string().max(1 << 20),
  theorem: z.string().optional(),
  model: z.string().optional(),
  timeout: z.number().positive().max(3600),
  resume: z.boolean().optional(),
});

export interface SearchAnswer {
  proof: string | null;
  reason?: string;
  warning?: string;
  /** What was proved on the way. */
  lemmas: string[];
  records: string;
}
