/** Projects, as the API takes and gives them. */
import * as z from "zod";
import { hostsSchema } from "../../settings/reach.ts";
import { askSchema, settingsSchema } from "../../settings/schema.ts";
import { personName, projectName, time } from "../shapes.ts";

/** The most that any run in a project holds. */
const ceilingSchema = z
  .strictObject({
    readOnly: z.boolean().optional().describe("Agents may change no file."),
    grants: settingsSchema.shape.grants.describe(
      "As in the settings. `tokens` is the most that one run may spend.",
    ),
    ask: askSchema.optional().describe("The ops that wait in the inbox."),
    models: z
      .array(z.string())
      .optional()
      .describe("The ids of the models that may be used. The default is all."),
    tools: z
      .array(z.string())
      .optional()
      .describe(
        "The operator's own tools and MCP servers that runs get, and web_search. The default is none.",
      ),
  })
  .meta({ id: "Ceiling" });
export type Ceiling = z.infer<typeof ceilingSchema>;

/** What a request may say of its run's authority. Whatever it leaves out is as in the ceiling. */
export const narrowingSchema = z.strictObject({
  model: z.string().min(1).optional(),
  maxTokens: z.int().min(1).optional(),
  readOnly: z.boolean().optional(),
  hosts: hostsSchema,
  fetch: hostsSchema,
  ask: askSchema.optional().describe("Adds to the ceiling's."),
});

export const policySchema = z.strictObject({
  ceiling: ceilingSchema,
  approvers: z
    .array(personName)
    .max(100)
    .describe("Who may decide approvals, beside operators. The default is its creator."),
  quotaBytes: z.int().min(0).describe("For its files and records together. The default is 2 GiB."),
});
export type Policy = z.infer<typeof policySchema>;

const gitSourceSchema = z.strictObject({
  url: z.string().trim().max(2000),
  ref: z.string().trim().max(255).optional().describe("A branch or a tag."),
});
export type GitSource = z.infer<typeof gitSourceSchema>;

export const newProjectSchema = z.strictObject({ name: projectName, git: gitSourceSchema.optional() });
export type NewProject = z.infer<typeof newProjectSchema>;

export const projectSchema = z
  .object({
    name: z.string(),
    ...policySchema.shape,
    usedBytes: z.int().describe("As last measured."),
    state: z.enum(["ready", "importing"]),
    importError: z.string().optional().describe("Why its clone failed. It is then empty, and ready."),
    created: time,
    createdBy: z.string(),
  })
  .meta({ id: "Project" });
export type Project = z.infer<typeof projectSchema>;

export const listingSchema = z.object({
  entries: z.array(
    z.object({ name: z.string(), type: z.enum(["file", "folder", "link", "other"]), size: z.int() }),
  ),
  more: z.boolean().describe("The folder has more entries than are listed."),
});
export type Listing = z.infer<typeof listingSchema>;

export const diffSchema = z.object({
  patch: z.string().describe("A git patch, from the checkpoint to now."),
  omitted: z.array(z.string()).describe("Changed files that are too large for it."),
  since: time,
});
export type Diff = z.infer<typeof diffSchema>;

export const unpackedSchema = z.object({ files: z.int(), bytes: z.int() });
export type Unpacked = z.infer<typeof unpackedSchema>;

export const noteSchema = z
  .object({
    id: z.int().optional().describe("Only a line that was written on the server's disk has none."),
    text: z.string(),
    byPerson: z.boolean().describe("No model changes or evicts it."),
    by: z.string().optional().describe("The person who last wrote it."),
    at: time.optional(),
    citations: z.int(),
  })
  .meta({ id: "Note" });
export type Note = z.infer<typeof noteSchema>;

export const memorySchema = z.object({
  notes: z.array(noteSchema),
  enabled: z.boolean(),
  bytes: z.int(),
  maxBytes: z.int(),
});
export type Memory = z.infer<typeof memorySchema>;

export const noteTextSchema = z.strictObject({ text: z.string().max(4096).regex(/\S/, "it is empty") });

export const choicesSchema = z.object({
  models: z.array(z.string()).describe("The usual one first."),
  roles: z.array(z.string()).describe("The usual one first."),
  presets: z.array(z.string()).describe("Quorum's."),
});
export type Choices = z.infer<typeof choicesSchema>;
