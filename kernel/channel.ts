/** The one interface between the kernel and a guest, whichever sandbox holds it. */
import type { Buffer } from "node:buffer";
import type { CommandChunk } from "../sdk/command.ts";
import type { Outcome } from "../sdk/errors.ts";
import type { Isolation } from "./core/policy.ts";
import type { CommandPlan } from "./core/state.ts";

/** The last thing that a channel yields. */
export interface Closed {
  reason: string;
  /** The host cannot confine, so nothing of the guest ran. */
  hostFault?: boolean;
}

export interface Channel {
  /** Queues frames for the guest. Never blocks, and does nothing once the guest is gone. */
  send(frames: string[]): void;
  /** The guest's next frame. A guest is held back while its frames are not taken. */
  take(): Buffer | Closed | undefined;
  /** Bytes that were sent, and that the guest has not read. */
  unread(): number;
  /** Destroys the guest at once. */
  close(): void;
}

export interface Launch {
  role: "program" | "service";
  /** Its name in the composition. */
  name: string;
  isolation: Isolation;
  /** Isolates share a host only if this is the same. */
  family: string;
  /** The call that started it. */
  call?: string;
  /** There may be something to take. */
  onReadable(): void;
}

export interface CommandRun {
  call: string;
  plan: CommandPlan;
  onChunk(chunk: CommandChunk): void;
  /** A masked path was created and has been moved aside, or its mask has failed. */
  onMask(event: { path: string; movedTo?: string; reason?: string }): void;
  onHostFault(reason: string): void;
}

export interface RunningCommand {
  write(bytes: Buffer, taken: () => void): void;
  endInput(): void;
  /** One chunk of its output has been consumed. */
  acknowledge(): void;
  cancel(): void;
  /** Settles, and never rejects, when nothing of the command is left. */
  done: Promise<Outcome>;
}

export interface Launcher {
  runCommand(run: CommandRun): RunningCommand;
  /** A failure to start arrives on the channel. `settings` and `folders` are for the guest's first message. */
  launch(launch: Launch): { channel: Channel; settings: unknown; folders: Record<string, string> };
  /** Starts the isolate host of a family that is likely to have members. No guest runs in it yet. */
  expectFamily(family: string): void;
  /** Frees the isolate host of a family that can have no more members. */
  endFamily(family: string): void;
  /** Settles when every sandbox is gone. No more can be started. */
  close(): Promise<void>;
}
