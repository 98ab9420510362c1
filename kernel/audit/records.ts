/** The record format, version 1, and the records that each fact becomes. */
import type { ZodType } from "zod";
import { execSchema } from "../../sdk/command.ts";
import type { ErrorCode, Outcome } from "../../sdk/errors.ts";
import type { Amounts } from "../../sdk/protocol.ts";
import { loanId } from "../core/handles.ts";
import type { PlannedMount } from "../core/mounts.ts";
import type { Isolation } from "../core/policy.ts";
import { grantsSchema, serveSchema, spawnSchema } from "../core/requests.ts";
import type { Call, Capability, Draft, Fact, Process } from "../core/state.ts";
import { digestIfLarge, sha256 } from "./payload.ts";

export type GrantRecord = ReturnType<typeof describeDraft> & { id?: string; handle?: number };

export interface StreamDigest {
  chunks: number;
  size: number;
  sha256: string;
}

type Ending = { ok: true; value?: unknown } | { ok: false; code: ErrorCode; reason: string };
type Decision = { decision: "allow" | "ask" } | { decision: "deny"; code: ErrorCode; reason: string };

export type CallBody = {
  type: "call";
  id: string;
  handle: number;
  service: string | null;
  capability: string | null;
  op: string;
  target: string;
  rawTarget?: string;
  otherTargets?: Record<string, string>;
  args: unknown;
  lend?: unknown;
  lent: GrantRecord[];
  timeoutMs?: number;
  input?: boolean;
  mounts?: PlannedMount[];
  digest?: string;
} & Decision;

export type RecordBody = { abridged?: string[] } & (
  | CallBody
  | {
      type: "start";
      program: string;
      isolation: Isolation;
      call?: string;
      args?: unknown;
      grants: GrantRecord[];
    }
  | ({ type: "result"; id: string; spent: Amounts; delivered?: false } & Omit<ResultDetail, "json"> & Ending)
  | { type: "approval"; id: string; digest: string; approved: boolean; by: string; reason?: string }
  | ({ type: "reserve"; id: string; by?: string; amounts: Amounts } & Decision)
  | ({ type: "grant"; by: string; holder: string; request?: unknown; grants: GrantRecord[] } & Decision)
  | {
      type: "revoke";
      by: string;
      holder: string;
      name: string;
      capability: string;
      derived: string[];
      reason: string;
    }
  | { type: "spend"; id: string; by?: string; amounts: Amounts }
  | { type: "detach"; id: string; by: string; to: string; capability?: string }
  | { type: "mask"; id: string; path: string; movedTo?: string; reason?: string }
  | ({ type: "exit"; by: string } & Ending)
);

export type AuditRecord = { v: 1; seq: number; at: string; process: string; prev: string } & RecordBody;
/** A record, the process whose transcript takes it, and its `value` if that is JSON already. */
export type Entry = [process: string, body: RecordBody, ready?: { value: unknown; json: string }];
type Streams = { input?: StreamDigest; output?: StreamDigest };

export function describeDraft({ name, parent, terms }: Draft) {
  const { service, ops, scope, except, ask, budget, expiresAt, delegate, loan } = terms;
  const expiry = Number.isFinite(expiresAt) ? new Date(expiresAt).toISOString() : null;
  const limits = { ops, scope, except, ask, budget, expiresAt: expiry, delegate, loan };
  return { name, parent: parent?.id ?? null, service: service.name, ...limits };
}

const describe = (capability: Capability): GrantRecord => ({
  id: capability.id,
  handle: capability.handle,
  ...describeDraft(capability),
});

const ending = (outcome: Outcome): Ending =>
  outcome.ok
    ? { ok: true, value: outcome.value ?? null }
    : { ok: false, code: outcome.code, reason: outcome.message };

const decided = (refusal?: { code: ErrorCode; message: string }): Decision =>
  refusal ? { decision: "deny", code: refusal.code, reason: refusal.message } : { decision: "allow" };

/** Puts a digest in place of `holder[key]` if it is large. `abridged` lists these, so no payload can pose as one. */
function abridge<Body extends RecordBody>(body: Body, key: string, holder: object = body, label = key): Body {
  const digest = digestIfLarge(JSON.stringify(Reflect.get(holder, key)));
  if (digest) {
    Reflect.set(holder, key, digest);
    body.abridged = [...(body.abridged ?? []), label];
  }
  return body;
}

/** Covers all that makes a call this call, so that an approval fits no other. */
export function approvalDigest(
  run: string,
  { id, caller, capability, target, request, command }: Call,
): string {
  const { op, args = {}, lend = null } = request;
  return sha256(
    JSON.stringify([run, id, caller.path, capability?.id, op, target, args, lend, command ?? null]),
  );
}

/** The kernel ops that decide by their arguments, and the one field of those that is only payload. */
const kernelArguments = new Map<string, { schema: ZodType; payload: string }>([
  ["spawn", { schema: spawnSchema, payload: "args" }],
  ["exec", { schema: execSchema, payload: "stdin" }],
  ["serve", { schema: serveSchema, payload: "" }],
]);

function callBody(run: string, fact: Extract<Fact, { type: "call" }>): RecordBody {
  const { call } = fact;
  const { handle, op, target: raw, args = {}, lend, timeoutMs, input } = call.request;
  const service = call.capability?.terms.service.name ?? null;
  const spawns = service === "kernel" && op === "spawn";
  const loans = fact.decision === "deny" ? [] : fact.loans;
  const body: RecordBody = {
    type: "call",
    id: call.id,
    handle,
    service,
    capability: call.capability?.id ?? null,
    op,
    target: call.target,
    rawTarget: raw === call.target ? undefined : raw,
    otherTargets: call.otherTargets,
    args,
    lend,
    // A loan to a child gets its id in the child's `start` record.
    lent: loans.map((loan) => ({
      id: spawns ? undefined : loanId(call.id, loan.name),
      ...describeDraft(loan),
    })),
    timeoutMs,
    input,
    mounts: fact.decision === "deny" ? undefined : call.command?.mounts,
    decision: "allow",
  };
  if (fact.decision === "deny") Object.assign(body, decided(fact.refusal));

  // What a decision rests on stays whole.
  if (fact.decision === "ask") return { ...body, decision: "ask", digest: approvalDigest(run, call) };
  if (lend !== undefined && !grantsSchema.safeParse(lend).success) abridge(body, "lend");
  const known = service === "kernel" ? kernelArguments.get(op) : undefined;
  if (known?.schema.safeParse(args).success) {
    const copy = { ...Object(args) };
    return abridge({ ...body, args: copy }, known.payload, copy, `args.${known.payload}`);
  }
  const shape = known ? undefined : call.capability?.terms.service.ops.get(op);
  const whole = shape?.wholeArgs || (shape?.otherTargets && !call.otherTargets);
  return whole || call.request.args === undefined ? body : abridge(body, "args");
}

/** A result's value is the bulk of most calls, so it is made JSON once, for both the record and the reply. */
export interface ResultDetail {
  json?: string;
  streams?: Streams;
  /** The service's word on what else the call touched. */
  reached?: string[];
}

function resultEntry(
  fact: Extract<Fact, { type: "result" }>,
  { json = "null", streams, reached }: ResultDetail,
): Entry {
  const { call, outcome, spent } = fact;
  const { id, caller } = call;
  const delivered = fact.delivered ? undefined : false;
  if (!outcome.ok)
    return [caller.path, { type: "result", id, ...ending(outcome), spent, delivered, streams, reached }];

  const body: RecordBody = { type: "result", id, ok: true, spent, delivered, streams, reached };
  const digest = digestIfLarge(json);
  if (!digest) return [caller.path, body, { value: outcome.value ?? null, json }];
  if (!call.command) return [caller.path, { ...body, value: digest, abridged: ["value"] }];
  // A command's status stays readable, however much it printed.
  const value = { ...Object(outcome.value) };
  const whole: RecordBody = { ...body, value };
  for (const name of ["stdout", "stderr"]) abridge(whole, name, value, `value.${name}`);
  return [caller.path, whole];
}

/** A grant or revocation stands in the transcripts of both parties, so that each reads whole. */
const toBoth = (holder: Process, by: Process | string, body: RecordBody): Entry[] =>
  typeof by === "string" || by === holder
    ? [[holder.path, body]]
    : [
        [by.path, body],
        [holder.path, body],
      ];

export function recordsOf(run: string, fact: Fact, detail: ResultDetail = {}): Entry[] {
  switch (fact.type) {
    case "dispatch":
      return [];
    case "start": {
      const { path, program, isolation } = fact.process;
      const grants = fact.grants.map(describe);
      return [
        [
          path,
          abridge(
            { type: "start", program, isolation, call: fact.call?.id, args: fact.args, grants },
            "args",
          ),
        ],
      ];
    }
    case "call":
      return [[fact.call.caller.path, callBody(run, fact)]];
    case "approval": {
      const { call, verdict } = fact;
      return [
        [call.caller.path, { type: "approval", id: call.id, digest: approvalDigest(run, call), ...verdict }],
      ];
    }
    case "reserve": {
      const { call, amounts, refusal } = fact;
      return [
        [
          call.caller.path,
          { type: "reserve", id: call.id, by: call.answerer?.path, amounts, ...decided(refusal) },
        ],
      ];
    }
    case "spend": {
      const { call, amounts } = fact;
      return [[call.caller.path, { type: "spend", id: call.id, by: call.answerer?.path, amounts }]];
    }
    case "result":
      return [resultEntry(fact, detail)];
    case "detach": {
      const { call, from } = fact;
      const { id, caller, capability } = call;
      return toBoth(caller, from, {
        type: "detach",
        id,
        by: from.path,
        to: caller.path,
        capability: capability?.id,
      });
    }
    case "grant": {
      const { holder, by, request } = fact;
      const grants = fact.grants.map(describe);
      return toBoth(holder, by, {
        type: "grant",
        by: by.path,
        holder: holder.path,
        request,
        grants,
        decision: "allow",
      });
    }
    case "grantRefused": {
      const { by, child, request, refusal } = fact;
      const holder = `${by.path}/${child}`;
      const body: RecordBody = {
        type: "grant",
        by: by.path,
        holder,
        request,
        grants: [],
        ...decided(refusal),
      };
      return [[by.path, refusal.code === "invalid" ? abridge(body, "request") : body]];
    }
    case "revoke": {
      const { capability, fallen, by, reason } = fact;
      const { id, name, holder } = capability;
      if (!by) return [];
      return toBoth(holder, by, {
        type: "revoke",
        by: typeof by === "string" ? by : by.path,
        holder: holder.path,
        name,
        capability: id,
        derived: fallen.slice(1).map((derived) => derived.id),
        reason: `the grant "${name}" of ${holder.path} ${reason}`,
      });
    }
    case "exit":
      return [[fact.process.path, abridge({ type: "exit", by: fact.by, ...ending(fact.outcome) }, "value")]];
  }
}
