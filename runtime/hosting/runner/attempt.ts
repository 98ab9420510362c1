/** One attempt, from its assignment to its `ended`. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, NucleusError } from "../../../sdk/errors.ts";
import type { Approval } from "../../chat/types.ts";
import { Refused, SetupError } from "../../errors.ts";
import { oversee } from "../../run.ts";
import { clipped } from "../../text.ts";
import { Refusal, type RefusalCode } from "../refusal.ts";
import type { Assignment, ToRunner } from "../runs/protocol.ts";
import { isolate } from "./isolation.ts";
import { literalsOf } from "./literals.ts";
import { createOutbox, type Send } from "./outbox.ts";
import { createOverseer } from "./overseer.ts";
import { createScreen } from "./screen.ts";
import { reworded } from "./wording.ts";
import type { Ending, Job, Work } from "./work.ts";

type Call = Extract<ToRunner, { type: "call" }>;
type Decision = Omit<Extract<ToRunner, { type: "decision" }>, "type" | "approval">;

/** How long the work gets to end by itself once it is stopped, and then its kernels to seal. */
const [windDownMs, sealMs] = [5000, 5000];
const titleLength = 200;

/** A kind's modules are evaluated only in a run of that kind. */
async function startWork(job: Job): Promise<Work> {
  const { request } = job;
  if (request.kind === "chat") return (await import("./kinds/chat.ts")).start({ ...job, request });
  if (request.kind === "ask") return (await import("./kinds/ask.ts")).start({ ...job, request });
  if (request.kind === "prove") return (await import("./kinds/prove.ts")).start({ ...job, request });
  if (job.readOnly)
    throw new SetupError(`a run of ${request.kind} writes in the project, so it cannot be read-only.`);
  if (request.kind === "quorum") return (await import("./kinds/quorum.ts")).start({ ...job, request });
  return (await import("./kinds/ultramath.ts")).start({ ...job, request });
}

function refusalCodeOf(error: unknown): RefusalCode {
  if (error instanceof Refusal) return error.code;
  if (error instanceof Refused) return "conflict";
  if (error instanceof SetupError) return "invalid";
  const codes: Record<string, RefusalCode> = {
    ...{ invalid: "invalid", not_found: "not_found", exists: "conflict", limit: "too_large" },
  } as const;
  return (error instanceof NucleusError && codes[error.code]) || "unavailable";
}

export type Attempt = ReturnType<typeof beginAttempt>;

export function beginAttempt(assignment: Assignment, send: Send) {
  const { places, request, settings, person, allowance } = assignment;
  const stop = new AbortController();
  /** The work has failed from outside, or has had its time to stop. */
  const givenUp = Promise.withResolvers<Ending>();
  const fail = (error: unknown) => givenUp.resolve({ how: "failed", error: messageOf(error) });
  const literals = literalsOf(assignment);
  const screen = createScreen(literals);
  const outbox = createOutbox(send, screen, fail);
  const listing = new Map<string, PromiseWithResolvers<void>>();
  const deciding = new Map<number, (decision: Decision | false) => void>();
  const working = Promise.withResolvers<Work>();
  let approvals = 0;
  let isAbandoned = false;
  let work: Work | undefined;

  const overseer = createOverseer(assignment, {
    list(records) {
      if (stop.signal.aborted) return Promise.reject(new Error("the run is ending"));
      const listed = Promise.withResolvers<void>();
      listing.set(records, listed);
      void outbox.post({ type: "records", records });
      return listed.promise.finally(() => listing.delete(records));
    },
    onSealed: (records) => void outbox.post({ type: "sealed", records }),
    onSpent: outbox.setSpent,
    onRecord: () => outbox.viewMayHaveChanged(),
  });

  function onApproval({ signal, ...call }: Approval): Promise<Decision | false> {
    const approval = ++approvals;
    const { promise, resolve } = Promise.withResolvers<Decision | false>();
    deciding.set(approval, resolve);
    const exact = literals.exact(call);
    void outbox.post(async () => ({
      type: "approval",
      approval,
      call: exact,
      masked: await screen.whole(exact),
    }));
    signal.addEventListener("abort", () => {
      if (deciding.delete(approval)) void outbox.post({ type: "withdrawn", approval });
      resolve(false);
    });
    return promise;
  }

  function onWarning(message: string): void {
    const text = reworded(message);
    if (request.kind === "ask") outbox.emit({ type: "warning", text });
    else outbox.emit({ agent: request.kind, type: "notice", text });
  }

  async function carryOut(): Promise<Ending> {
    oversee(overseer.start);
    const started = await startWork({
      ...assignment,
      options: {
        ...{ project: places.files, stateDir: places.state, settings, model: request.model },
        ...{ maxTokens: allowance, person, onApproval, onWarning },
      },
      signal: stop.signal,
      begun: overseer.begun,
      revoked: overseer.revoked,
      emit: outbox.emit,
      setBookmark: (bookmark) => void outbox.post({ type: "bookmark", bookmark }),
    });
    work = started;
    void outbox.post(async () => ({
      type: "ready",
      title: clipped((await screen.whole(started.title)).trim().replace(/\s+/g, " "), titleLength),
    }));
    outbox.watch(started.view);
    working.resolve(started);
    return started.done;
  }

  function endingOf(error: unknown): Ending {
    if (stop.signal.aborted) return { how: "stopped" };
    return { how: error instanceof SetupError ? "invalid" : "failed", error: messageOf(error) };
  }

  async function run(): Promise<void> {
    const isolating = isolate(assignment, stop.signal);
    const ending = await Promise.race([isolating.then(carryOut).catch(endingOf), givenUp.promise]);
    stop.abort();
    working.reject(new Refusal("conflict", "the run has ended."));
    await Promise.race([overseer.interruptAll(), sleep(sealMs)]);
    await isolating.then((cleanUp) => cleanUp()).catch(() => {});
    if (isAbandoned) return;
    outbox.viewMayHaveChanged(true);
    const { how = "finished", error, ...rest } = ending;
    await outbox.post(async () => ({
      ...(await screen.whole({ ...rest, error: error && reworded(error) })),
      ...{ type: "ended", how },
    }));
  }

  async function answer({ name, argument }: Call): Promise<unknown> {
    if (name === "tree") return overseer.tree();
    if (name === "revoke") {
      const { by, ...revoked } = overseer.revoke(argument.records, argument.capability, argument.by);
      work?.onRevoked?.({ ...revoked, by });
      return revoked;
    }
    const method = (await working.promise)[name] as ((given: typeof argument) => unknown) | undefined;
    if (!method) throw new Refusal("invalid", `that cannot be done to a run of ${request.kind}.`);
    return method(argument);
  }

  async function reply(call: Call): Promise<void> {
    const outcome = await answer(call).then(
      (value) => ({ value }),
      (error) => ({ refusal: { code: refusalCodeOf(error), message: reworded(messageOf(error)) } }),
    );
    outbox.viewMayHaveChanged(call.name !== "tree");
    await outbox.post(async () => ({ ...(await screen.whole(outcome)), type: "reply", id: call.id }));
  }

  function end(by: string): void {
    if (stop.signal.aborted) return;
    const view = work?.view();
    overseer.expectStop(by, view?.kind !== "chat" || view.status.busy);
    stop.abort();
    setTimeout(() => givenUp.resolve({ how: "stopped" }), windDownMs);
  }

  working.promise.catch(() => {});
  return {
    over: run(),
    fail,
    receive(message: ToRunner): void {
      if (message.type === "call") void reply(message);
      else if (message.type === "listed") listing.get(message.records)?.resolve();
      else if (message.type === "stop") end(message.by);
      else if (message.type === "decision") {
        const { approval, approved, by, reason } = message;
        deciding.get(approval)?.({ approved, by, reason });
        deciding.delete(approval);
      }
    },
    /** The server has gone. */
    abandon(): void {
      isAbandoned = true;
      end("the loss of the server");
      for (const { reject } of listing.values()) reject(new Error("the server has gone"));
    },
  };
}
