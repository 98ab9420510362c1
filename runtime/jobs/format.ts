/** The files of a job, version 1. Another host wrote them, so each is parsed where it is read. */
import { createPublicKey, type KeyObject, sign } from "node:crypto";
import * as z from "zod";
import { settingsSchema } from "../settings/schema.ts";

export const pageSize = 500;
export const mostTasks = 100_000;

export const digestSchema = z.string().regex(/^[0-9a-f]{64}$/);
/** Of a job, an attempt or a run. It is also a folder's name. */
export const idPattern = /^\d{8}T\d{6}Z-[0-9a-f]{8}$/;
export const idSchema = z.string().regex(idPattern);
const v = z.literal(1, "another release of Nucleus wrote it");
const { grants, ask, roles, prompt } = settingsSchema.shape;

/** The authority that a job's tasks ask for. It holds names alone: no handle, and no key. */
const needsSchema = z.strictObject({
  model: z.string().optional(),
  baseUrl: z.string().optional(),
  grants,
  /** Of the worker's own tools and MCP servers. */
  tools: z.array(z.string()),
  leanProject: z.string().optional(),
  // The rest gives no authority.
  without: z.array(z.string()),
  ...{ ask, roles, prompt },
});
export type Needs = z.infer<typeof needsSchema>;

const time = z.number().positive();

const batchTermsSchema = z.strictObject({
  kind: z.literal("batch"),
  needs: needsSchema,
  options: z.strictObject({
    role: z.string(),
    systemPrompt: z.string().optional(),
    readOnly: z.boolean().optional(),
    thinking: z.boolean().optional(),
    maxTurns: z.int().optional(),
    contextWindow: z.int().optional(),
  }),
  agent: z.strictObject({ model: z.string(), role: z.string(), systemPromptDigest: z.string().optional() }),
  ...{ timeoutMs: time, setupTimeoutMs: time, checkTimeoutMs: time, keep: z.boolean() },
});

const proveTermsSchema = z.strictObject({
  kind: z.literal("prove"),
  needs: needsSchema,
  options: z.strictObject({
    noModel: z.boolean().optional(),
    timeout: time.optional(),
    tacticTimeout: time.optional(),
    attempts: z.int().min(1).optional(),
    maxGoals: z.int().min(1).optional(),
  }),
  workers: z.int().min(1).max(32),
  policy: z.union([z.string(), z.strictObject({ code: z.string() })]).optional(),
});

export const termsSchema = z.discriminatedUnion("kind", [batchTermsSchema, proveTermsSchema]);
export type Terms = z.infer<typeof termsSchema>;
export type BatchTerms = z.infer<typeof batchTermsSchema>;
export type ProveTerms = z.infer<typeof proveTermsSchema>;

/** `job.json`. Its digest covers every page, and a page's covers its tasks' inputs. */
export const manifestSchema = z.strictObject({
  v,
  type: z.literal("job"),
  id: idSchema,
  terms: termsSchema,
  total: z.int().min(1).max(mostTasks),
  pages: z.array(digestSchema),
});

/** By `key`, the submitter knows a task again. */
export const pageSchema = z.array(
  z.strictObject({ name: z.string(), key: z.string(), input: digestSchema, sample: z.int().optional() }),
);
export type Entry = z.infer<typeof pageSchema>[number];

/** A `helper` makes moves for a task's search. */
const attemptFields = { v, worker: z.string().max(300), role: z.enum(["task", "helper"]) };
export const startedSchema = z.strictObject(attemptFields);

const signedFields = { publicKey: z.string(), signature: z.string() };
/** The SHA-256 of each run's seal. */
const sealsSchema = z.record(idSchema, digestSchema);

/** What one attempt at a task brought back, signed with its worker's seal key. */
export const receiptSchema = z.strictObject({
  ...attemptFields,
  type: z.literal("receipt"),
  job: digestSchema,
  task: z.int().min(0),
  attempt: idSchema,
  output: digestSchema.optional(),
  /** Why there is no output. */
  fault: z.string().optional(),
  runs: sealsSchema,
  ...signedFields,
});
export type Receipt = z.infer<typeof receiptSchema>;

/** `closing.json`: all that came back, signed with the submitter's seal key. */
export const closingSchema = z.strictObject({
  v,
  type: z.literal("closing"),
  job: digestSchema,
  at: z.string(),
  /** Why some task has no result. */
  stopped: z.string().optional(),
  /** By task: each attempt's receipt, or null where its worker was lost, and the one that counts. */
  tasks: z.array(
    z.strictObject({ attempts: z.record(idSchema, digestSchema.nullable()), result: idSchema.optional() }),
  ),
  /** The submitter's own, in which proofs were verified again. */
  runs: sealsSchema,
  ...signedFields,
});
export type Closing = z.infer<typeof closingSchema>;

type Signed = z.infer<z.ZodObject<typeof signedFields>>;

/** Parsing gives the keys one order, for the signer and the reader alike. */
export function signed<Value extends Signed>(
  schema: z.ZodType<Value>,
  fields: Omit<Value, keyof Signed>,
  key: KeyObject,
): string {
  const publicKey = createPublicKey(key).export({ type: "spki", format: "pem" });
  const { signature: _, ...body } = schema.parse({ ...fields, publicKey, signature: "" });
  const signature = sign(null, Buffer.from(JSON.stringify(body)), key).toString("base64");
  return `${JSON.stringify({ ...body, signature })}\n`;
}
