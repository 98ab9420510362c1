/** What a reader accepts as a seal, a record or a line of an access log. The files may come from anyone. */
import * as z from "zod";
import type { AuditRecord } from "../kernel/audit/records.ts";
import type { Seal } from "../kernel/audit/seal.ts";
import { defaultLimits } from "../kernel/core/policy.ts";
import { interfaceSchema } from "../kernel/core/requests.ts";
import { commandLimitsSchema } from "../sdk/command.ts";
import { errorCodes } from "../sdk/errors.ts";
import { grantFields, nameSchema } from "../sdk/grants.ts";

const text = z.string();
const texts = z.array(text);
const count = z.int().min(0);
const amounts = z.record(text, z.number());
const time = text.regex(/^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3])(:[0-5]\d){2}\.\d{3}Z$/);
const isolation = z.enum(["process", "isolate", "front", "command"]);
const rootGrants = z.record(nameSchema, z.object({ service: text, ...grantFields }));

const policy = z.object({
  services: z.record(
    nameSchema,
    z.object({
      ...interfaceSchema.shape,
      isolation,
      reserved: texts,
      grants: rootGrants,
      mount: z.object({ root: text, readOps: texts, protect: texts }).optional(),
    }),
  ),
  programs: z.record(nameSchema, z.object({ isolation })),
  start: z.array(z.object({ program: nameSchema, as: nameSchema.optional(), grants: rootGrants })),
  limits: z.object(Object.fromEntries(Object.keys(defaultLimits).map((name) => [name, count]))),
  commands: z.object({ toolchains: texts, env: texts, limits: commandLimitsSchema }),
});

const seal = z.object({
  v: z.literal(1),
  run: text.regex(/^[\w-]{1,64}$/),
  state: z.enum(["running", "finished", "interrupted", "aborted"]),
  at: time,
  seq: count,
  transcripts: z.array(z.object({ path: text, lines: count, bytes: count, lastHash: text })),
  policy,
  composition: z.object({
    folder: text,
    written: z.record(text, z.unknown()),
    services: z.record(
      nameSchema,
      z.object({
        folders: z.array(z.object({ path: text, write: z.boolean() })),
        accessLog: text.optional(),
      }),
    ),
  }),
  publicKey: text,
  signature: text,
});

const grants = z.array(
  z.object({
    ...{ id: text.optional(), parent: text.nullable(), name: text, service: text },
    ...{ ops: texts, scope: texts, except: texts, ask: texts, budget: amounts },
    ...{ expiresAt: text.nullable(), delegate: z.number(), loan: z.boolean() },
  }),
);
const decision = z.enum(["allow", "deny", "ask"]);
const common = {
  v: z.literal(1),
  seq: count,
  at: time,
  process: text,
  prev: text,
  abridged: texts.optional(),
  // Readers look for these on any record.
  ...{
    id: text.optional(),
    decision: decision.optional(),
    code: z.enum(errorCodes).optional(),
    reason: text.optional(),
  },
};
const ofType = (type: AuditRecord["type"], shape: z.ZodRawShape) =>
  z.object({ type: z.literal(type), ...common, ...shape });

const recordShape = z.discriminatedUnion("type", [
  ofType("call", {
    ...{ id: text, handle: z.number(), service: text.nullable(), capability: text.nullable() },
    ...{
      op: text,
      target: text,
      rawTarget: text.optional(),
      otherTargets: z.record(text, text).optional(),
    },
    lent: grants,
    mounts: z
      .array(z.object({ path: text, access: z.enum(["none", "read", "write"]), protect: texts.optional() }))
      .optional(),
    decision,
  }),
  ofType("result", { id: text, spent: amounts, reached: texts.optional(), ok: z.boolean() }),
  ofType("start", { program: text, isolation, call: text.optional(), grants }),
  ofType("approval", { id: text, digest: text, approved: z.boolean(), by: text, reason: text.optional() }),
  ofType("reserve", { id: text, by: text.optional(), amounts, decision }),
  ofType("spend", { id: text, by: text.optional(), amounts }),
  ofType("grant", { by: text, holder: text, grants, decision }),
  ofType("revoke", { by: text, holder: text, name: text, capability: text, derived: texts, reason: text }),
  ofType("detach", { id: text, by: text, to: text }),
  ofType("mask", { id: text, path: text, movedTo: text.optional(), reason: text.optional() }),
  ofType("exit", { by: text, ok: z.boolean() }),
]);
const record = z.compile(recordShape);
export const recordTypes: string[] = recordShape.options.map(({ shape }) => shape.type.value);

const accessShape = z.object({
  ...{ v: z.literal(1), run: text, id: text, service: text },
  ...{ caller: text, op: text, target: text, ok: z.boolean() },
});
const accessLine = z.compile(accessShape);
export type AccessLine = z.infer<typeof accessShape>;

/** Text that is not in the format. The message completes "it ...". */
export class Malformed extends Error {}
export class NewerFormat extends Malformed {}

/** Gives the value as it was written, since signatures and digests depend on the order of its keys. */
function read(schema: z.ZodType, json: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw new Malformed("is not JSON");
  }
  const issue = schema.safeParse(value).error?.issues[0];
  if (!issue) return value;
  const { v } = Object(value);
  if (Number.isInteger(v) && v > 1) throw new NewerFormat(`has format version ${v}. Use a later Nucleus`);
  throw new Malformed(`is not in the format (${issue.path.join(".") || "the whole"}: ${issue.message})`);
}

export const parseSeal = (json: string) => read(seal, json) as Seal;
export const parseRecord = (json: string) => read(record, json) as AuditRecord;
export const parseAccessLine = (json: string) => read(accessLine, json) as AccessLine;

export type RecordOf<Type extends AuditRecord["type"]> = Extract<AuditRecord, { type: Type }>;
