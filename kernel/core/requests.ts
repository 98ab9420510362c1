/** The shapes of what a process may ask of the kernel. */
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import { nameSchema, narrowingSchema, opSchema } from "../../sdk/grants.ts";
import { targetKinds } from "../../sdk/targets/index.ts";
import { fixedLimits } from "./policy.ts";

const narrowing = narrowingSchema(z.number());
export type Narrowing = z.infer<typeof narrowing>;

export const grantsSchema = z
  .unknown()
  // A record would skip this name, and nothing may be dropped in silence.
  .refine((grants) => !Object.hasOwn(Object(grants), "__proto__"), "a handle cannot be named __proto__")
  .pipe(z.record(nameSchema, narrowing))
  .refine(
    (grants) => Object.keys(grants).length <= fixedLimits.grantsAtOnce,
    `pass at most ${fixedLimits.grantsAtOnce} handles at once`,
  );

export const interfaceSchema = z.strictObject({
  targets: z.enum(targetKinds),
  ops: z
    .record(
      opSchema,
      z.strictObject({
        description: z.string().optional(),
        readOnly: z.boolean().optional(),
        otherTargets: z.array(nameSchema).max(8).optional(),
        subtree: z.boolean().optional(),
        wholeArgs: z.boolean().optional(),
        wildcard: z.boolean().optional(),
      }),
    )
    .refine((ops) => Object.keys(ops).length <= 256, "a service has at most 256 ops"),
});

export const spawnSchema = z.strictObject({
  as: nameSchema.optional(),
  args: z.unknown().optional(),
  grants: grantsSchema.optional(),
});

export const serveSchema = z.strictObject({ interface: interfaceSchema, child: nameSchema.optional() });

export const detachSchema = z.strictObject({ call: z.string().max(32) });

export const recordsSchema = z.strictObject({ offset: z.int().min(0).default(0) });

/** Throws `invalid`, naming the first fault. */
export function parse<Shape>(schema: z.ZodType<Shape>, value: unknown, what: string): Shape {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const issue = parsed.error.issues[0];
  const fault = issue?.code === "invalid_key" ? issue.issues[0] : issue;
  const where = [what, ...(issue?.path ?? [])].join(".");
  throw new NucleusError("invalid", `${where}: ${fault?.message}`.slice(0, 500));
}
