/** What the server and a run's own process say to each other, over Node's IPC channel. */
import type { Terms } from "../../settings/ceiling.ts";
import type { ProjectPlaces } from "../places.ts";
import type { RefusalCode } from "../refusal.ts";
import type { ExactCall, RunRequest, RunResult, RunView, Tree, WorkEvent } from "./shapes.ts";

/** The first message. One process serves one attempt. */
export interface Assignment extends Omit<Terms, "maxTokens"> {
  run: string;
  places: ProjectPlaces;
  request: RunRequest;
  person: string;
  /** What this attempt may spend, over all the kernels that it starts. */
  allowance: number;
  /** The latest `bookmark` of an earlier attempt. */
  bookmark?: unknown;
  attempt: number;
  /** The attempt starts no agent, takes one call of this name, and ends. */
  only?: "confirm";
}

/** What the server asks. Each gets one `reply`, which comes after the events that it caused. */
export interface Calls {
  /**
   * A chat's turn, which ends with a `turn` event; or a word to Ultramath's coordinator. With `again`, an earlier attempt
   * may have had it already. A chat's `prompt` arrives this way too. The reply comes once it is queued. A turn that `stop`
   * cuts short has no `turn` event.
   */
  message(message: { id: number; text: string; again: boolean }): void;
  stopTurn(nothing: null): void;
  undo(nothing: null): { restored: string[]; left: string[] };
  confirm(what: { entry: number; by: string }): void;
  tree(nothing: null): Tree;
  revoke(what: { records: string; capability: string; by: string }): { holder: string; name: string };
}

export type ToRunner =
  | { type: "assign"; assignment: Assignment }
  | {
      [Name in keyof Calls]: { type: "call"; id: number; name: Name; argument: Parameters<Calls[Name]>[0] };
    }[keyof Calls]
  /** The ledger has these records, so their kernel may start. */
  | { type: "listed"; records: string }
  | { type: "decision"; approval: number; approved: boolean; by: string; reason?: string }
  /** End the work, seal, send `ended` and exit. Losing the channel means the same. `by` goes in the records. */
  | { type: "stop"; by: string };

/** All text in these is masked already, but for an approval's `call`. */
export type FromRunner =
  /** The request was sound, and the work has begun. Before this, `ended` with an error refuses the request. */
  | { type: "ready"; title: string }
  | { type: "events"; events: WorkEvent[] }
  | { type: "view"; view: RunView }
  /** JSON that a later attempt needs to go on. */
  | { type: "bookmark"; bookmark: unknown }
  /** By this attempt so far. A request in flight counts in full. */
  | { type: "spent"; tokens: number }
  | { type: "records"; records: string }
  | { type: "sealed"; records: string }
  /** `call` is for whoever decides, and `masked` for everybody else. */
  | { type: "approval"; approval: number; call: ExactCall; masked: ExactCall }
  | { type: "withdrawn"; approval: number }
  | { type: "reply"; id: number; value?: unknown; refusal?: { code: RefusalCode; message: string } }
  /** The last. `stopped` work may still have a result. `invalid` is an error that the request or the settings caused. */
  | {
      type: "ended";
      how: "finished" | "stopped" | "failed" | "invalid";
      ok?: boolean;
      result?: RunResult;
      error?: string;
    };
