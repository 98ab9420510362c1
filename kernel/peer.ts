import type { Outcome } from "../sdk/errors.ts";
import type { KernelMessage } from "../sdk/protocol.ts";
import type { Event } from "./core/index.ts";
import type { Limits } from "./core/policy.ts";
import type { Process } from "./core/state.ts";
import type { Source } from "./scheduler.ts";

/** The kernel's end of one process's channel. */
export interface Peer extends Source {
  readonly process: Process;
  /** Frames that wait for the records before them to be written. */
  outbox: string[];
  offered: boolean;
}

/** What the parts of the kernel around the core share. */
export interface Shell {
  readonly limits: Limits;
  peerOf(process: Process): Peer | undefined;
  /** Runs an event through the core, and records and acts on its facts. */
  step(event: Event): Outcome;
  /** Leaves only after every earlier record has been written. A string is a message as JSON. */
  send(peer: Peer, message: KernelMessage | string): void;
  afterRecording(action: () => void): void;
  /** Runs a task that uses `step` from outside a round. A throw aborts the run. */
  guarded(task: () => void): void;
  /** A timer whose task can use `step`. Returns what cancels it. */
  later(delayMs: number, task: () => void): () => void;
  /** Ends a process as `failed`, with the reason on the record. */
  expel(process: Process, reason: string): void;
}
