import type { ZodType } from "zod";
import type { Amounts, DetachedInfo, HandleInfo, OpInterface } from "./protocol.ts";
import type { TargetKind } from "./targets/index.ts";

/** A handle to pass on, and how to narrow it. A field that is left out is inherited, except `delegate`. */
export interface Narrowing {
  /** A handle, its name or its number. */
  from: Handle | string | number;
  ops?: readonly string[];
  scope?: readonly string[];
  except?: readonly string[];
  ask?: readonly string[];
  budget?: Amounts;
  ttlMs?: number;
  delegate?: number;
}

/** By the name that the receiver will know each handle under. */
export type Grants = Record<string, Narrowing | Handle>;

export interface CallOptions {
  /** Handles that the service may use until the call ends. */
  lend?: Grants;
  /** Aborting ends the call with `cancelled`. */
  signal?: AbortSignal;
  /** Ends the call with `timeout`. The default is the service's `timeoutMs`, or none. */
  timeoutMs?: number;
  /** Chunks for the service, drawn only as fast as it consumes them. */
  input?: AsyncIterable<unknown> | Iterable<unknown>;
}

/** Iterating throws if the call fails. Leaving the loop early cancels the call. */
export interface Stream<Chunk, Value> extends AsyncIterable<Chunk> {
  result: Promise<Value>;
  /** Moves the call to the root of this process's tree. Here, its result becomes `{ detached: true }`. */
  detach(): Promise<void>;
}

/** A call that a descendant has moved to this process. */
export interface DetachedCall extends DetachedInfo {
  result: Promise<unknown>;
  cancel(): void;
}

export interface Handle extends Readonly<HandleInfo> {
  /** Throws a `NucleusError`. Chunks that the service streams are discarded. */
  call<Value = Record<string, unknown>>(
    op: string,
    target?: string,
    args?: unknown,
    options?: CallOptions,
  ): Promise<Value>;
  stream<Chunk = unknown, Value = Record<string, unknown>>(
    op: string,
    target?: string,
    args?: unknown,
    options?: CallOptions,
  ): Stream<Chunk, Value>;
}

export interface SpawnOptions {
  as?: string;
  args?: unknown;
  grants?: Grants;
  /** Handles that the child may use and lend, but not delegate. Lending spends no hop. */
  lend?: Grants;
}

export interface Child {
  readonly name: string;
  /** The child's return value. Throws `failed`, or `cancelled` after a kill. */
  wait<Value = unknown>(): Promise<Value>;
  kill(): Promise<void>;
  grant(grants: Grants): Promise<void>;
  grant(name: string, grant: Narrowing | Handle): Promise<void>;
  revoke(name: string): Promise<void>;
  /** For a child whose module is a service: makes that service under `name`, and gives its root handle. */
  serve(name: string): Promise<Handle>;
}

export interface ProcessContext<Names extends string = string> {
  run: string;
  /** This process's path, such as `agent/worker`. */
  process: string;
  /** Live: a handle that is granted later appears here. */
  handles: Record<Names, Handle>;
  /** The `settings` that the composition gives this module. */
  settings: unknown;
  /** A handle by name or number. Nothing is checked here: the kernel refuses one that is not held. */
  handle(which: string | number): Handle;
  /** Waits until the parent has granted a handle of this name. */
  granted(name: string): Promise<Handle>;
  /** Waits until the handle of this name has been revoked or has expired. */
  revoked(name: string): Promise<void>;
  /** Waits for the next call that a descendant detaches. Only the root of a tree gets any. */
  adopted(): Promise<DetachedCall>;
  /** Uses the first handle that allows the program. */
  spawn(program: string, options?: SpawnOptions): Promise<Child>;
  /** Makes a service that this process answers, and gives its root handle. */
  serve<Inputs>(name: string, service: ServiceDefinition<Inputs>): Promise<Handle>;
}

export interface ProgramContext<Args = unknown, Names extends string = string> extends ProcessContext<Names> {
  args: Args;
}

export interface CallContext extends ProcessContext {
  /** The call's id in the records. */
  id: string;
  /** If the call is detached, this becomes the root that holds it. */
  caller: string;
  /** The process that made the call. */
  origin: string;
  op: string;
  /** Normalised and checked by the kernel. */
  target: string;
  scope: readonly string[];
  except: readonly string[];
  /** For `url` targets: the scope of the root grant that the caller's handle comes from. */
  rootScope?: readonly string[];
  /** The caller's loans. They are in `handles` too, but never in place of one of the service's own. */
  lent: Record<string, Handle>;
  /** Where each folder that the composition gives this service is mounted. */
  folders: Record<string, string>;
  signal: AbortSignal;
  input: AsyncIterable<unknown>;
  /** Streams a chunk. Waits while the caller is behind. */
  emit(chunk: unknown): Promise<void>;
  /** Sets budget aside before costly work, or throws `exhausted`. */
  reserve(amounts: Amounts): Promise<void>;
  /** Adds to what the call cost. A reserved counter that is never reported is charged in full. */
  spend(amounts: Amounts): void;
  /** Puts on record another target that the call touched, such as where a link led. Throws `limit` past 96. */
  reach(target: string): void;
}

export interface OpDefinition<Input> extends OpInterface {
  /** Without one, the handler gets the arguments unchecked. */
  input?: ZodType<Input>;
  /** The target that these arguments touch. A call that names another is denied. */
  target?(input: Input): string;
  run(input: Input, context: CallContext): unknown;
}

export interface ServiceDefinition<Inputs = Record<string, unknown>> {
  targets: TargetKind;
  ops: { [Op in keyof Inputs]: OpDefinition<Inputs[Op]> };
  /** Runs once for each call that reaches the service, before its answer leaves. A throw fails the call. */
  afterCall?(context: CallContext, ok: boolean): void | Promise<void>;
}
