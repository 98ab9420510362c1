/** What the helper answers. From a worker, any of it may be a candidate's invention. */
import * as z from "zod";

const placed = { line: z.int().min(0), column: z.int().min(0), text: z.string() };

const goal = z.object({
  ...placed,
  context: z.array(
    z.object({
      name: z.string(),
      type: z.string(),
      isProof: z.boolean(),
      constructors: z.array(z.string()).optional(),
    }),
  ),
  target: z.string(),
  statement: z.string().optional(),
});

export const loadedSchema = z.object({ imports: z.array(z.string()), loaded: z.boolean() });

/** null if the time ran out. */
export const reportSchema = z
  .object({ errors: z.array(z.object(placed)).max(64), goals: z.array(goal).max(64) })
  .nullable();

export const acceptedSchema = z.object({ axioms: z.array(z.string()) });

export const problemSchema = z.object({
  theorem: z.string(),
  others: z.array(z.string()),
  preamble: z.string(),
  head: z.string(),
  statement: z.string(),
  rest: z.string(),
  goal,
  definitions: z.array(
    z.object({
      name: z.string(),
      kind: z.enum(["def", "theorem", "inductive", "other"]),
      recursive: z.boolean(),
      parameters: z.array(z.string()),
      result: z.string(),
    }),
  ),
  tactics: z.array(z.string()),
  lean: z.string(),
});
