/** What the settings can give a tool of the user's, or an MCP server, and what agents may do with it. */
import * as z from "zod";
import { messageOf } from "../../sdk/errors.ts";
import { amountsSchema, pathSchema } from "../../sdk/grants.ts";
import { normalisePattern } from "../../sdk/targets/index.ts";

export const hostsSchema = z
  .array(
    z.string().superRefine((entry, context) => {
      try {
        normalisePattern("url", entry);
      } catch (error) {
        context.addIssue(`${messageOf(error)}. Write HOST, *.HOST, HOST:PORT or https://HOST/PATH`);
      }
    }),
  )
  .max(256)
  .optional();

export const reachFields = {
  read: z
    .array(pathSchema)
    .optional()
    .describe("Files and folders that it may read, relative to the project."),
  write: z.array(pathSchema).optional().describe("Those that it may change."),
  hosts: hostsSchema.describe("The hosts that it may reach."),
};

export const budgetField = amountsSchema
  .optional()
  .describe('Ceilings for one run, such as { "calls": 100 }.');

export type Reach = z.infer<z.ZodObject<typeof reachFields>>;
