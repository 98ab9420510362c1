/** What a run is configured with. It is plain JSON, and is kept in the seal so that a run can be replayed. */
import type { CommandLimits } from "../../sdk/command.ts";
import type { Amounts, ServiceInterface } from "../../sdk/protocol.ts";

/**
 * `front` is the front's own end of a channel, as in `nucleus exec`. `command` is a command's own sandbox,
 * where its proxy runs. No module can run in either.
 */
export type Isolation = "process" | "isolate" | "front" | "command";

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
  /** If its handles can be mounted: their folder, the ops that reading needs, and names that stay read-only. */
  mount?: { root: string; readOps: string[]; protect: string[] };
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
  /** What every command gets besides its mounts, and the most that it may use. `env` holds only names. */
  commands: { toolchains: string[]; env: string[]; limits: CommandCeilings };
}

export const defaultCommandLimits = { memoryMb: 2048, tasks: 512, outputBytes: 2 ** 30 };
export type CommandCeilings = CommandLimits & typeof defaultCommandLimits;

/** Each is counted for one process or one tree, so that reaching it refuses nobody else. */
export const defaultLimits = {
  /** Live handles in one process. */
  handles: 1024,
  /** Live processes in one tree: a `start` program or a service, and its descendants. */
  processes: 2048,
  /** Bubblewrap sandboxes in one tree, isolate hosts and commands included. */
  sandboxes: 128,
  /** Spawns in one tree over the whole run, since each leaves a transcript. */
  spawns: 100_000,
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
  /** One capability's lists, as JSON. */
  grantText: 64 << 10,
  /** In one request: handles, their lists as JSON, and scope entries asked for times those held. */
  grantsAtOnce: 64,
  textAtOnce: 128 << 10,
  comparisons: 256 * 256,
  /** The transcripts of one tree hold at most this many times `transcriptBytes`. */
  transcriptsInTree: 4,
  /** Detached calls that one root holds. */
  detached: 64,
  /** A service that has ended this often within the window is not started again until the window has passed. */
  crashes: 5,
  crashWindowMs: 10_000,
} as const;

export const kernelInterface: ServiceInterface = {
  targets: "name",
  ops: {
    spawn: { description: "Starts the target program as a child." },
    exec: { description: "Runs the target executable, with only the files and hosts of the handles lent." },
    detach: { description: "Moves one of the caller's calls on the target service to the root of its tree." },
    serve: { description: "Makes a service of the target name, answered by the caller or its child." },
    records: { description: "Reads the transcript of the target descendant.", readOnly: true },
  },
};
