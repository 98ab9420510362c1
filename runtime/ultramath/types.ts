import type { Usage } from "../chat/types.ts";
import type { TeamOptions, TeamStatus } from "../team/types.ts";
import type { State } from "./state.ts";

export interface UltramathOptions extends TeamOptions {
  /** The text, or the path of a file. An object says which it is. Not with `resume`. */
  problem?: string | { text?: string; file?: string };
  /** The person's own Lean statement of the problem: its path, or a file that has been read. */
  statement?: string | { file: string; text: string };
  members?: number;
  out?: string;
  /** An exploration's id, or `true` for the project's latest. */
  resume?: string | true;
}

export interface Outcome {
  /** A report was accepted, or the problem is proved. */
  ok: boolean;
  id: string;
  stop: "accepted" | "cancelled" | "unfinished";
  /** Why it is unfinished. */
  error?: string;
  /** Only against a statement that the person supplied or confirmed, which is `statement`. */
  proved: boolean;
  statement?: string;
  /** The coordinator's opinion. */
  accepted?: { report: number; from: string; conclusion: string };
  /** Each statement is a whole file, with its definitions. */
  verified: { entry: number; from: string; theorem: string; statement: string }[];
  /** Of the Lean that verified those, such as that its kernel has known bugs. */
  warning?: string;
  members: { name: string; direction?: string; spent: number; fault?: string }[];
  /** The path of `report.md`. */
  report: string;
  /** Of this run. */
  usage: Usage;
  /** The folder of the latest run's records. */
  out?: string;
}

/** An exploration that is going on. */
export interface Running {
  id: string;
  report: string;
  /** It changes as the work goes on. */
  state: Readonly<State>;
  status(): TeamStatus;
  /** Sends the coordinator a message. */
  tell(text: string, from: "person" | "chat"): void;
  /** One entry, as the report has it. */
  show(entry: number): string;
  /** For the person alone: this entry's Lean statement is the problem. */
  confirm(entry: number, person: string): void;
  stop(): void;
  /** Settles when all its agents have gone, and the report is written. */
  done: Promise<Outcome>;
}
