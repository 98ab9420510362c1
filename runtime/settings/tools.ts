/** An entry of `tools` that names a module of the user's. */
import * as z from "zod";
import { variableSchema } from "../../sdk/command.ts";
import { delaySchema, grantFields, nameSchema, pathSchema } from "../../sdk/grants.ts";
import { budgetField, reachFields } from "./reach.ts";

export const ownToolSchema = z.strictObject({
  use: pathSchema.describe('A module, such as "./oeis.ts", or an installed package.'),
  from: pathSchema.optional().describe("The folder that it is looked for from. The default is this file's."),
  ops: grantFields.ops.optional().describe("The ops that agents get. The default is all."),
  scope: grantFields.scope,
  except: grantFields.except,
  ask: z.array(z.string()).optional().describe('Ops that wait for a person. Or "changes", or "all".'),
  budget: budgetField,
  timeoutMs: delaySchema.min(1).optional().describe("The deadline of a call. The default is 120000."),
  ...reachFields,
  exec: z.array(z.string().min(1)).optional().describe("The programs that it may run."),
  env: z.array(variableSchema).optional().describe("Environment variables that it alone gets, such as keys."),
  folders: z
    .record(nameSchema, z.strictObject({ path: pathSchema, write: z.boolean().optional() }))
    .optional()
    .describe("Folders that are mounted at /mnt/NAME, for a package that opens files itself."),
  settings: z.unknown().optional().describe("Any JSON. The module gets it as settings."),
});

export type OwnTool = z.infer<typeof ownToolSchema>;
