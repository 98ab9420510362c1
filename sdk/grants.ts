/** The shapes of names and grants, as compositions, scripts and running programs all write them. */
import * as z from "zod";

export const nameSchema = z
  .string()
  .regex(
    /^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/,
    'use up to 64 letters, digits, "_" and "-", and begin with a letter or digit',
  );

export const opSchema = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w./-]{0,127}$/,
    'use up to 128 letters, digits and "_./-", and begin with a letter or digit',
  );

/** The longest delay that a timer can hold: about 24 days. */
export const delaySchema = z
  .int()
  .min(0)
  .max(2 ** 31 - 1);

export const amountsSchema = z
  .record(nameSchema, z.int().min(0))
  .refine((amounts) => Object.keys(amounts).length <= 16, "use at most 16 counters");

const targetsSchema = z.array(z.string()).max(256);

export const grantFields = {
  ops: z.array(opSchema).max(256).describe("The operations allowed."),
  scope: targetsSchema.optional().describe('The targets allowed. "." is everything.'),
  except: targetsSchema.optional().describe("Targets carved out of the scope."),
  ask: z.array(opSchema).max(256).optional().describe("Operations that wait for a person."),
  budget: amountsSchema.optional().describe('Ceilings by counter, such as "calls".'),
  ttlMs: z.int().min(0).max(1e12).optional().describe("The lifetime, in milliseconds."),
  delegate: z.int().min(0).optional().describe("Further hops allowed. The default is 0."),
};

/** Strict, because a misspelt field would otherwise be inherited at its full width. */
export const narrowingSchema = <From extends z.ZodType>(from: From) =>
  z.strictObject({ from, ...grantFields, ops: grantFields.ops.optional() });

export const pathSchema = z
  .string()
  .min(1, "write a path here")
  .refine((path) => !path.includes("\0"), "a path cannot hold a NUL character");
