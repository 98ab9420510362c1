/** The steps that the `script` program runs. */
import * as z from "zod";
import { errorCodes } from "../../sdk/errors.ts";
import { delaySchema, nameSchema, narrowingSchema, pathSchema } from "../../sdk/grants.ts";

const endings = ["ok", ...errorCodes] as const;
const ending = z.enum(endings);
const handle = z.union([z.string(), z.number()], "give a handle's name or number");
const grants = z.record(nameSchema, narrowingSchema(handle));

const step = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.strictObject({
    ...shape,
    note: z.string().optional().describe("Shown before the step runs."),
    expect: z
      .union([ending, z.array(ending).min(1)], `use one of ${endings.join(", ")}, or a list of these`)
      .optional()
      .describe('How the step must end. The default is "ok".'),
  });

/** By the key that says what a step does. */
export const stepSchemas = {
  call: step({
    call: handle,
    op: z.string(),
    target: z.string().optional(),
    args: z.unknown().optional(),
    lend: grants.optional(),
    timeoutMs: delaySchema.optional(),
    returns: z.record(z.string(), z.unknown()).optional().describe("Fields that the result must have."),
    background: z
      .string()
      .optional()
      .describe("Goes on once the call has streamed its first chunk, and names the call."),
  }),
  spawn: step({
    spawn: z.string(),
    as: z.string().optional(),
    args: z.unknown().optional(),
    grants: grants.optional(),
    lend: grants.optional(),
  }),
  grant: step({ grant: z.string().describe("The child that gets the handles."), grants }),
  revoke: step({ revoke: z.string().regex(/^[^.]+\.[^.]+$/, 'write it as "child.handle"') }),
  detach: step({ detach: z.string().describe("A background call.") }),
  wait: step({ wait: z.string() }),
  kill: step({ kill: z.string() }),
  sleepMs: step({ sleepMs: delaySchema }),
  until: step({
    until: z.enum(["granted", "revoked"]).describe("Waits until this has happened to the handle."),
    handle: z.string(),
  }),
  readHostFile: step({
    readHostFile: pathSchema.describe("Tries to read this file with no handle, to show that it fails."),
  }),
};

export type Step = z.infer<(typeof stepSchemas)[keyof typeof stepSchemas]>;

export interface ScriptSettings {
  steps: Step[];
}
