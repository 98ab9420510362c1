/** What a run is configured with. It is plain JSON, and is kept in the seal so that a run can be replayed. */
import type { Amounts, ServiceInterface } from "../../sdk/protocol.ts";

export type Isolation = "process" | "isolate";

/** A capability that the composition gives, which has no parent. */
export interface RootGrant {
  service: string;
  ops: string[];
  scope?: string[];
  except?: string[];
  ask?: string[];
  budget?: Amounts;
  ttlMs?: number;
  delegate?: number;
}

export interface ServicePolicy extends ServiceInterface {
  isolation: Isolation;
  /** Targets that are an `except` of every capability on this service. */
  reserved: string[];
  grants: Record<string, RootGrant>;
  /** The deadline of a call that names none. */
  timeoutMs?: number;
}

export interface StartEntry {
  program: string;
  as?: string;
  args?: unknown;
  grants: Record<string, RootGrant>;
}

export interface Policy {
  services: Record<string, ServicePolicy>;
  programs: Record<string, { isolation: Isolation }>;
  start: StartEntry[];
  limits: Limits;
}

/** Each is counted for one process or one tree, so that reaching it refuses nobody else. */
export const defaultLimits = {
  /** Live handles in one process. */
  handles: 1024,
  /** Live processes in one tree: a `start` program or a service, and its descendants. */
  processes: 2048,
  /** Bubblewrap sandboxes in one tree, isolate hosts included. */
  sandboxes: 128,
  /** Generations in one tree. */
  depth: 16,
  /** Unanswered calls of one process, and the size of their frames. */
  callsInFlight: 256,
  bytesInFlight: 16 << 20,
  /** Replies that a program has not read. Past this it is ended. */
  unreadBytes: 64 << 20,
  /** One transcript. Past this its process is ended. */
  transcriptBytes: 4 * 2 ** 30,
  /** How long a service may take to acknowledge a cancellation, or to start. Past this it is ended. */
  serviceGraceMs: 10_000,
};

export type Limits = typeof defaultLimits;

export const fixedLimits = {
  /** Delegations and loans between a root capability and its last descendant. */
  chain: 64,
  /** Characters in one capability's `scope`, `except` and `ask` together. */
  grantText: 64 << 10,
  grantsAtOnce: 64,
  /** A service that has ended this often within the window is not started again until the window has passed. */
  crashes: 5,
  crashWindowMs: 10_000,
} as const;

export const kernelInterface: ServiceInterface = {
  targets: "name",
  ops: {
    spawn: { description: "Starts the target program as a child." },
    serve: { description: "Makes a service of the target name, answered by the caller or its child." },
    records: { description: "Reads the transcript of the target descendant.", readOnly: true },
  },
};
