/** The tree of a search. A goal is proved by any one of its steps, and a step needs all of its holes. */
import * as z from "zod";
import { errorSchema, moveSchema } from "../../agents/prover/interface.ts";

const id = z.int().min(0);

/** The first is the problem's. The same statement is one goal, however many steps need it. */
export const goalSchema = z.strictObject({
  id,
  statement: z.string(),
  /** The move that first stated it. */
  origin: z.enum(["problem", ...moveSchema.options]),
  /** The moves that have been made on it, by key. */
  tried: z.array(z.string()),
  /** Those of them in which a tactic ran out of time. */
  hurried: z.array(moveSchema),
  plans: z.array(z.string()),
  /** A worker's word. It only stops work on the goal. */
  counterexample: z.string().optional(),
  /** What the verifier accepted. It uses only lemmas of a lower `order`. */
  proof: z.strictObject({ text: z.string(), step: id, order: id }).optional(),
});

export const stepSchema = z.strictObject({
  id,
  goal: id,
  move: moveSchema,
  proof: z.string(),
  holes: z.array(z.strictObject({ line: id, column: id, goal: id, args: z.array(z.string()) })),
  /** With any, it proves nothing. */
  errors: z.array(errorSchema),
  /** How many repairs led to it. */
  repairs: id,
});

export type Goal = z.infer<typeof goalSchema>;
export type Step = z.infer<typeof stepSchema>;

/** Each entry's id is its place. */
export interface Tree {
  goals: Goal[];
  steps: Step[];
}

export const treeSchema = z
  .strictObject({ goals: z.array(goalSchema), steps: z.array(stepSchema) })
  .refine(
    ({ goals, steps }) =>
      [goals, steps].every((rows) => rows.every(({ id }, place) => id === place)) &&
      steps.flatMap((step) => [step, ...step.holes]).every(({ goal }) => goals[goal]),
    "a goal or a step is missing",
  );

/** A search as it passes between hosts. Its proofs are claims until `recheck` has passed them. */
export const snapshotSchema = z.strictObject({ tree: treeSchema, tokens: id });
export type Snapshot = z.infer<typeof snapshotSchema>;

export const isOpen = (goal: Goal): boolean => !goal.proof && goal.counterexample === undefined;
export const stepsOf = ({ steps }: Tree, { id }: Goal): Step[] => steps.filter(({ goal }) => goal === id);

export const needsOf = ({ goals }: Tree, { holes }: Step): Goal[] =>
  [...new Set(holes.map(({ goal }) => goal))].flatMap((goal) => goals[goal] ?? []);

export const isViable = (tree: Tree, step: Step): boolean =>
  step.errors.length === 0 && needsOf(tree, step).every(({ counterexample }) => counterexample === undefined);

/** Whether it was stated for its own sake, and so may help other goals. */
export const isGeneral = ({ origin }: Goal): boolean => origin === "conjecture" || origin === "generalise";

export const lemmasIn = ({ goals }: Tree): Goal[] =>
  goals
    .filter(({ id, proof }) => id > 0 && proof)
    .sort((a, b) => (a.proof?.order ?? 0) - (b.proof?.order ?? 0));

export const countsOf = (tree: Tree) => ({
  goals: tree.goals.length,
  lemmas: lemmasIn(tree).length,
  moves: tree.goals.reduce((sum, { tried }) => sum + tried.length, 0),
});

export const oneLine = (statement: string): string => statement.trim().replace(/\s+/g, " ");
