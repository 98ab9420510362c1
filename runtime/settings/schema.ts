/** The shape of a settings file. Its published JSON Schema is made from this. */
import * as z from "zod";
import { roleSchema, sectionsSchema } from "../../agents/loop/interface.ts";
import { commandLimitsSchema, variableSchema } from "../../sdk/command.ts";
import { delaySchema, nameSchema, pathSchema } from "../../sdk/grants.ts";
import { files } from "../../services/files/interface.ts";
import { leanLimits } from "../../services/lean/interface.ts";
import { mathLimits } from "../../services/math/interface.ts";
import { endpointSchema, model } from "../../services/model/interface.ts";
import { pdf, pdfFields } from "../../services/pdf/interface.ts";
import { search } from "../../services/search/interface.ts";
import { shell } from "../../services/shell/interface.ts";
import { web, webFields } from "../../services/web/interface.ts";
import { mcpServerSchema } from "./mcp.ts";
import { hostsSchema } from "./reach.ts";
import { ownToolSchema } from "./tools.ts";

const paths = z.array(pathSchema).optional();
const asked = (ops: string[]) => z.array(z.enum([...ops, "all", "changes"])).optional();

export const askSchema = z.strictObject({
  files: asked(Object.keys(files.ops)),
  shell: asked(Object.keys(shell.ops)),
  search: asked(Object.keys(search.ops)),
  model: asked(Object.keys(model.ops)),
  web: asked(Object.keys(web.ops)),
  pdf: asked(Object.keys(pdf.ops)),
  kernel: asked(["spawn"]),
});

export const settingsSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1, 'this release reads "version": 1').optional(),
  model: z
    .string()
    .min(1)
    .optional()
    .describe("The id of the model to use. Not needed if there is only one."),
  models: z.record(z.string().min(1), endpointSchema).optional(),
  role: nameSchema.optional().describe('The main agent\'s role. The default is "coder".'),
  roles: z.record(nameSchema, roleSchema).optional(),
  grants: z
    .strictObject({
      read: paths.describe("More that the agent may read. These paths are relative to the project."),
      write: paths.describe("More that it may change."),
      except: paths.describe("What it may not see."),
      hosts: hostsSchema.describe("Hosts that web_fetch and commands may reach."),
      fetch: hostsSchema.describe(
        'Hosts that only web_fetch and read_pdf may read. "." is every public one.',
      ),
      plugins: z
        .union([z.boolean(), z.literal("allow")])
        .optional()
        .describe(
          'Lets the agent start plugins that it has written. Each start asks, unless this is "allow".',
        ),
      writeGit: z.boolean().optional().describe("Lets it change .git, which your own git may later execute."),
      tokens: z.int().min(0).optional().describe("The budget of a conversation, with its subagents."),
    })
    .optional(),
  ask: askSchema.optional().describe('By service, the ops that wait for a person. Or "changes", or "all".'),
  tools: z
    .record(nameSchema, z.union([z.boolean(), ownToolSchema]))
    .optional()
    .describe(
      'Tools of your own, by name. false takes a tool away, a built-in too. "math": true adds the math tools.',
    ),
  web: z.strictObject(webFields).optional(),
  pdf: z.strictObject(pdfFields).optional(),
  lean: z.strictObject(leanLimits).optional(),
  math: z.strictObject(mathLimits).optional(),
  memory: z
    .strictObject({
      enabled: z
        .boolean()
        .optional()
        .describe("false turns both memories off, with their tools and extraction."),
      quietMs: delaySchema
        .optional()
        .describe("How long a conversation is quiet before it is read. The default is 5 minutes."),
      maxBytes: z
        .int()
        .min(1024)
        .max(262_144)
        .optional()
        .describe("The bound of MEMORY.md, and of each private memory. The default is 16384."),
      model: z
        .string()
        .min(1)
        .optional()
        .describe("The id of the model that extracts. The default is the open chat's."),
      tokens: z.int().min(0).optional().describe("The budget of one consolidation. The default is 500000."),
    })
    .optional(),
  skills: paths.describe("More folders of skills."),
  prompt: sectionsSchema.optional().describe('Replaces sections of the system prompt. "" drops one.'),
  mcpServers: z.record(z.string().min(1), mcpServerSchema).optional(),
  toolchains: paths.describe("Folders that every command sees read-only, and has on its PATH."),
  env: z.array(variableSchema).optional().describe("Environment variables that every command gets."),
  commandLimits: commandLimitsSchema.optional(),
});

export type Settings = z.infer<typeof settingsSchema>;
