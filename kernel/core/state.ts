/** Everything that the core knows. It has no clock and does no I/O: time arrives with each event. */
import type { ExecArgs } from "../../sdk/command.ts";
import type { Failure, Outcome } from "../../sdk/errors.ts";
import type { Amounts, OpInterface } from "../../sdk/protocol.ts";
import type { TargetKind } from "../../sdk/targets/index.ts";
import type { PlannedMount } from "./mounts.ts";
import type { PlannedRoute } from "./network.ts";
import type { CommandCeilings, Isolation, Policy, ServicePolicy } from "./policy.ts";

export interface Service {
  /** The op that stands for all. */
  readonly wildcard?: string;
  readonly name: string;
  readonly targets: TargetKind;
  readonly ops: ReadonlyMap<string, OpInterface>;
  /** Absent for the kernel, and for a service that `serve` made. */
  readonly policy?: ServicePolicy;
  answerer?: Process;
  /** A configured service's own grants. They outlast its process, so a crash renews no budget or lifetime. */
  standing?: Map<string, Terms>;
  crashedAt: number[];
}

/** One counter of one budget. */
export interface Account {
  readonly counter: string;
  readonly ceiling: number;
  spent: number;
  reserved: number;
}

/** What a capability allows. Invariant: never more than its parent's terms. */
export interface Terms {
  readonly service: Service;
  readonly ops: readonly string[];
  readonly scope: readonly string[];
  /** Narrowing must not make a private address count as named. */
  readonly rootScope: readonly string[];
  readonly except: readonly string[];
  readonly ask: readonly string[];
  /** Its own ceilings. `accounts` holds these and every ancestor's, so no check walks the ancestry. */
  readonly budget: Amounts;
  readonly accounts: readonly Account[];
  readonly expiresAt: number;
  readonly delegate: number;
  readonly loan: boolean;
  readonly chain: number;
  /** The length of its four lists as JSON, which every record of it and request through it repeats. */
  readonly size: number;
}

/** A capability that has passed every check, and is not yet in a table. */
export interface Draft {
  readonly name: string;
  readonly terms: Terms;
  readonly parent?: Capability;
}

export interface Capability extends Draft {
  readonly id: string;
  readonly holder: Process;
  /** 0 if no table holds it, because only a call uses it. */
  readonly handle: number;
  parent?: Capability;
  /** Set if a detached call uses it: the handles that it came through, as `process.name`, whose holders have ended. */
  outlived?: string[];
  readonly children: Set<Capability>;
  readonly calls: Set<Call>;
  /** Invariant: if a capability is dead, so is all that was derived from it. */
  dead?: { code: "revoked" | "expired"; reason: string };
}

export interface Process {
  readonly path: string;
  readonly name: string;
  readonly program: string;
  readonly isolation: Isolation;
  readonly parent?: Process;
  readonly depth: number;
  /** Shared by a root and its descendants. */
  readonly tree: { processes: number; sandboxes: number; spawns: number };
  readonly children: Map<string, Process>;
  /** Live capabilities by handle. `named` leaves out those that were lent for one call. */
  readonly table: Map<number, Capability>;
  readonly named: Map<string, Capability>;
  /** The latest to die, so that a refusal can say which capability it was. */
  readonly graves: Map<number, Capability>;
  readonly calls: Set<Call>;
  readonly answering: Set<Call>;
  /** The services that it answers through `serve`, by their root capabilities. */
  readonly serving: Set<Capability>;
  /** The configured service that this process is. */
  readonly service?: Service;
  nextHandle: number;
  /** It has loaded its module. Until then no call has been handed to it. */
  ready: boolean;
  hostsIsolates: boolean;
  ended: boolean;
}

export interface CallRequest {
  handle: number;
  op: string;
  target: string;
  args?: unknown;
  lend?: unknown;
  timeoutMs?: number;
  input?: boolean;
  /** Set when the caller has too much in flight. The transport measures that; the core refuses in order. */
  congestion?: string;
}

export interface Call {
  readonly id: string;
  /** The root of the tree, once the call is detached. */
  caller: Process;
  readonly request: CallRequest;
  phase: "checking" | "asking" | "dispatched" | "finished";
  capability?: Capability;
  /** Normalised, once the check has come that far. */
  target: string;
  otherTargets?: Record<string, string>;
  answerer?: Process;
  loans: Capability[];
  /** By counter: what is still set aside for it, and what its service has reported. */
  reserved?: Map<string, number>;
  spent?: Map<string, number>;
  command?: CommandPlan;
  /** A command's proxy, which ends with the call. */
  proxy?: Process;
}

export interface CommandPlan extends Omit<ExecArgs, "args"> {
  argv: string[];
  mounts: PlannedMount[];
  limits: CommandCeilings;
  network?: PlannedRoute[];
}

export interface Verdict {
  approved: boolean;
  by: string;
  reason?: string;
}

/** What happened, in order. Each fact is recorded, and only then acted on. */
export type Fact =
  | { type: "start"; process: Process; grants: Capability[]; args?: unknown; call?: Call }
  | { type: "call"; call: Call; decision: "allow" | "ask"; loans: Draft[] }
  | { type: "call"; call: Call; decision: "deny"; refusal: Failure }
  | { type: "approval"; call: Call; verdict: Verdict }
  | { type: "dispatch"; call: Call }
  | { type: "spend"; call: Call; amounts: Amounts }
  | { type: "detach"; call: Call; from: Process }
  | { type: "reserve"; call: Call; amounts: Amounts; refusal?: Failure }
  | { type: "result"; call: Call; outcome: Outcome; spent: Amounts; delivered: boolean }
  | { type: "grant"; holder: Process; by: Process; grants: Capability[]; request?: unknown }
  | { type: "grantRefused"; by: Process; child: string; request: unknown; refusal: Failure }
  /** With no `by`, it follows from a result or an exit, and needs no record of its own. */
  | { type: "revoke"; capability: Capability; fallen: Capability[]; by?: Process | string; reason: string }
  | { type: "exit"; process: Process; outcome: Outcome; by: string };

export interface State {
  readonly policy: Policy;
  readonly services: Map<string, Service>;
  readonly roots: Map<string, Process>;
  readonly capabilities: Map<string, Capability>;
  /** Every process path of the run, since each names a transcript, with the next suffix to try after it. */
  readonly paths: Map<string, number>;
  nextCall: number;
  nextCapability: number;
  /** The time of the event in hand, and the facts that it has led to so far. */
  now: number;
  facts: Fact[];
}
