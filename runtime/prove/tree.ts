/** The tree of a search. A goal is proved by any one of its steps, and a step needs all of its holes. */
import * as z from "zod";
import { errorSchema, moveSchema } from "../../agents/prover/interface.ts";

const id = z.int().min(0);

/** The first is the problem's. The same statement is one goal, however many steps need it. */
const goalSchema = z.strictObject({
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

const stepSchema = z.strictObject({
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

/** Finds a tree's goals or steps by a key that never changes. Both are only ever added, so each is read once. */
export function indexBy<Row, Key>(keyOf: (row: Row) => Key) {
  const indexes = new WeakMap<Row[], { read: number; groups: Map<Key, Row[]> }>();
  return (rows: Row[], key: Key): readonly Row[] => {
    const index = indexes.get(rows) ?? { read: 0, groups: new Map<Key, Row[]>() };
    indexes.set(rows, index);
    for (; index.read < rows.length; index.read++) {
      const row = rows[index.read] as Row;
      const own = keyOf(row);
      index.groups.set(own, [...(index.groups.get(own) ?? []), row]);
    }
    return index.groups.get(key) ?? [];
  };
}

const stepsByGoal = indexBy(({ goal }: Step) => goal);
export const stepsOf = ({ steps }: Tree, { id }: Goal): readonly Step[] => stepsByGoal(steps, id);

export const needsOf = ({ goals }: Tree, { holes }: Step): Goal[] =>
  [...new Set(holes.map(({ goal }) => goal))].flatMap((goal) => goals[goal] ?? []);

export const isViable = ({ goals }: Tree, { errors, holes }: Step): boolean =>
  errors.length === 0 && holes.every(({ goal }) => goals[goal]?.counterexample === undefined);

/** Whether it was stated for its own sake, and so may help other goals. */
export const isGeneral = ({ origin }: Goal): boolean => origin === "conjecture" || origin === "generalise";

const isLemma = ({ id, proof }: Goal) => id > 0 && proof !== undefined;
const orderOf = ({ proof }: Goal): number => proof?.order ?? 0;

/** Those of `goals` that are lemmas, in the order in which they were proved. */
export const lemmasIn = ({ goals }: Pick<Tree, "goals">): Goal[] =>
  goals.filter(isLemma).sort((a, b) => orderOf(a) - orderOf(b));

export const countsOf = (tree: Tree) => ({
  goals: tree.goals.length,
  lemmas: tree.goals.filter(isLemma).length,
  moves: tree.goals.reduce((sum, { tried }) => sum + tried.length, 0),
});

export const oneLine = (statement: string): string => statement.trim().replace(/\s+/g, " ");
