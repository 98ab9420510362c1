/**
 * The wire between a guest and the kernel: one JSON message a line.
 *
 * A number in `id` is the guest's own label for something that it asked. A string is the kernel's
 * label for a call that the guest is answering.
 */
import type { Outcome } from "./errors.ts";
import type { TargetKind } from "./targets/index.ts";

export const wireLimits = {
  frameBytes: 4 << 20,
  /** Levels of arrays and objects in a frame, counting the frame itself. */
  nesting: 64,
  chunkBytes: 256 << 10,
  /** Chunks that one end of a stream may send before the other has consumed any. */
  streamWindow: 16,
  /** Further targets that one answer may report. */
  reached: 96,
} as const;

export function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((inner) => nestsDeeperThan(inner, levels - 1));
  for (const key in value)
    if (nestsDeeperThan((value as Record<string, unknown>)[key], levels - 1)) return true;
  return false;
}

export type Amounts = Record<string, number>;

export interface OpInterface {
  description?: string;
  readOnly?: boolean;
  /** Arguments that name further targets. The kernel normalises and checks each one. */
  otherTargets?: string[];
  /** The op carries along all that lies under its targets, so none of them may contain an `except`. */
  subtree?: boolean;
  /** Its arguments hold a command line, so they are recorded whole however long they are. */
  wholeArgs?: boolean;
  /** In a grant's `ops` or `ask` it stands for every op, for a service that learns its ops as it runs. */
  wildcard?: boolean;
}

export interface ServiceInterface {
  targets: TargetKind;
  ops: Record<string, OpInterface>;
}

/** What a process is told of a capability that it holds. */
export interface HandleInfo {
  handle: number;
  name: string;
  service: string;
  ops: readonly string[];
  scope: readonly string[];
  except: readonly string[];
  ask: readonly string[];
  delegate: number;
}

export interface CallMessage {
  t: "call";
  id: number;
  handle: number;
  op: string;
  target: string;
  args?: unknown;
  lend?: unknown;
  timeoutMs?: number;
  input?: boolean;
  /** Asks to be told the kernel's id for the call. */
  announce?: boolean;
}

export type StreamMessage =
  | { t: "chunk"; id: number | string; data?: unknown }
  | { t: "ack"; id: number | string }
  | { t: "end"; id: number | string };

export type Question =
  | CallMessage
  | { t: "grant"; id: number; child: string; grants?: unknown }
  | { t: "revoke"; id: number; child: string; name: string }
  | { t: "kill"; id: number; child: string }
  | { t: "reserve"; id: number; call: string; amounts: Amounts };

export type GuestMessage =
  | Question
  | StreamMessage
  | { t: "cancel"; id: number }
  | { t: "offer"; interface: ServiceInterface }
  | { t: "spend"; id: string; amounts: Amounts }
  /** It has seen the probe or the cancellation. Its answer follows when the handler has stopped. */
  | { t: "heeded"; id: string }
  | { t: "answer"; id: string; outcome: Outcome; reached?: string[] }
  | { t: "log"; text: string }
  | { t: "exit"; outcome: Outcome };

export interface StartMessage {
  t: "start";
  run: string;
  process: string;
  role: "program" | "service";
  args?: unknown;
  settings?: unknown;
  folders: Record<string, string>;
  handles: HandleInfo[];
}

export interface RequestMessage {
  t: "request";
  id: string;
  service: string;
  caller: string;
  op: string;
  target: string;
  args?: unknown;
  scope: readonly string[];
  except: readonly string[];
  rootScope?: readonly string[];
  lent: HandleInfo[];
  input: boolean;
}

export interface DetachedInfo {
  call: string;
  /** The process that made the call. */
  from: string;
  service: string;
  op: string;
  target: string;
}

export type KernelMessage =
  | StartMessage
  | RequestMessage
  | StreamMessage
  | { t: "reply"; id: number; outcome: Outcome }
  | { t: "cancel"; id: string }
  /** Asks for `heeded`, as the call nears its deadline. */
  | { t: "probe"; id: string }
  | { t: "granted"; handles: HandleInfo[] }
  | { t: "began"; id: number; call: string }
  | ({ t: "adopted"; id: number } & DetachedInfo)
  | { t: "moved"; id: string; caller: string }
  | { t: "revoked"; handle: number }
  | { t: "childOffers"; child: string; interface: ServiceInterface }
  | { t: "childEnded"; child: string; outcome: Outcome };
