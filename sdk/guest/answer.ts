import { failure, failureOf, NucleusError, type Outcome } from "../errors.ts";
import { type Amounts, type RequestMessage, wireLimits } from "../protocol.ts";
import type { CallContext, Handle, ProcessContext, ServiceDefinition } from "../types.ts";
import { runOp } from "./definition.ts";
import { createDuplex, type Duplex } from "./duplex.ts";
import { encode, type Link } from "./link.ts";

export type Surroundings = ProcessContext & Pick<CallContext, "folders">;

function checked(amounts: Amounts): Amounts {
  const entries = Object.entries(amounts);
  const sound = ([name, amount]: [string, number]) =>
    /^[A-Za-z0-9][\w-]{0,63}$/.test(name) && Number.isSafeInteger(amount) && amount >= 0;
  if (entries.length <= 16 && entries.every(sound)) return amounts;
  throw new NucleusError("invalid", "amounts are up to 16 named counters, each a whole number from 0 up");
}

/** A class, because getters on an object literal would cost more than most calls do. */
class Context implements CallContext {
  readonly #answer: Answer;
  readonly run;
  readonly process;
  readonly settings;
  readonly folders;
  readonly handles;
  readonly handle;
  readonly granted;
  readonly revoked;
  readonly adopted;
  readonly spawn;
  readonly serve;
  readonly id;
  readonly origin;
  readonly op;
  readonly target;
  readonly scope;
  readonly except;
  readonly rootScope;
  readonly lent;
  caller;

  constructor(answer: Answer, around: Surroundings, request: RequestMessage, lent: Record<string, Handle>) {
    this.#answer = answer;
    ({ run: this.run, process: this.process, settings: this.settings, folders: this.folders } = around);
    ({ handles: this.handles, handle: this.handle, granted: this.granted, revoked: this.revoked } = around);
    ({ adopted: this.adopted, spawn: this.spawn, serve: this.serve } = around);
    ({ id: this.id, op: this.op, target: this.target, scope: this.scope, except: this.except } = request);
    this.caller = this.origin = request.caller;
    this.rootScope = request.rootScope;
    this.lent = lent;
  }

  get signal(): AbortSignal {
    return this.#answer.controller.signal;
  }
  get input(): AsyncIterable<unknown> {
    return this.#answer.read();
  }
  get emit(): CallContext["emit"] {
    return (chunk) => this.#answer.emit(chunk);
  }
  get reserve(): CallContext["reserve"] {
    return async (amounts) =>
      this.#answer.link.ask({ t: "reserve", call: this.id, amounts: checked(amounts) });
  }
  /** Sent at once, so that a caller cannot take what was streamed and cancel before the bill. */
  get spend(): CallContext["spend"] {
    return (amounts) => this.#answer.link.send({ t: "spend", id: this.id, amounts: checked(amounts) });
  }
  get reach(): CallContext["reach"] {
    return (target) => this.#answer.reach(String(target));
  }
}

/** One call that this process is answering. It gets exactly one answer. Most calls never need its streams or signal. */
export class Answer {
  readonly link: Link;
  readonly context: CallContext;
  readonly #service: ServiceDefinition;
  readonly #request: RequestMessage;
  readonly #open: Map<string, Answer>;
  #duplex?: Duplex;
  #controller?: AbortController;
  #reached?: string[];
  #running = false;

  constructor(
    link: Link,
    open: Map<string, Answer>,
    service: ServiceDefinition,
    request: RequestMessage,
    around: Surroundings,
    lent: Record<string, Handle>,
  ) {
    this.link = link;
    this.#open = open.set(request.id, this);
    this.#service = service;
    this.#request = request;
    this.context = new Context(this, around, request, lent);
  }

  get controller(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  get duplex(): Duplex {
    const { id, input } = this.#request;
    if (!this.#duplex) {
      this.#duplex = createDuplex(this.link, id);
      if (!input) this.#duplex.receive({ t: "end", id });
      if (!this.#open.has(id)) this.#duplex.close();
    }
    return this.#duplex;
  }

  async *read(): AsyncGenerator<unknown> {
    yield* this.duplex.read();
    this.controller.signal.throwIfAborted();
  }

  emit(chunk: unknown): Promise<void> {
    const written = this.duplex.write(chunk);
    // A handler that does not wait for its chunks must not crash the service when a caller leaves.
    written.catch((error) => this.controller.signal.aborted || this.#finish(failureOf(error)));
    return written;
  }

  reach(target: string): void {
    this.#reached ??= [];
    if (this.#reached.includes(target)) return;
    if (this.#reached.length === wireLimits.reached)
      throw new NucleusError("limit", `a call reaches at most ${wireLimits.reached} further targets`);
    this.#reached.push(target);
  }

  async run(): Promise<void> {
    if (!this.#open.has(this.#request.id)) return;
    this.#running = true;
    let outcome: Outcome;
    try {
      const value = runOp(this.#service, this.#request.args, this.context);
      outcome = { ok: true, value: typeof Object(value).then === "function" ? await value : value };
    } catch (error) {
      outcome = failureOf(error);
    }
    if (this.#duplex) await this.#duplex.drained();
    this.#finish(outcome);
  }

  cancel(): void {
    const message = "the call was cancelled";
    if (this.#running) this.link.send({ t: "heeded", id: this.#request.id });
    else this.#finish(failure("cancelled", message));
    this.duplex.close();
    this.controller.abort(new NucleusError("cancelled", message));
  }

  #finish(outcome: Outcome): void {
    const { id } = this.#request;
    if (!this.#open.delete(id)) return;
    this.#duplex?.close();
    const frameOf = (final: Outcome) => encode({ t: "answer", id, outcome: final, reached: this.#reached });
    let { ok } = outcome;
    let frame: string;
    try {
      frame = frameOf(outcome);
    } catch (error) {
      ok = false;
      frame = frameOf(failureOf(error));
    }
    const { port } = this.link;
    const fail = (error: unknown) => port.send(frameOf(failureOf(error)));
    try {
      const pending = this.#service.afterCall?.(this.context, ok);
      if (pending) pending.then(() => port.send(frame), fail);
      else port.send(frame);
    } catch (error) {
      fail(error);
    }
  }
}
