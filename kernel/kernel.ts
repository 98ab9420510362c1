/** One run: the core, joined to channels, transcripts and a clock. */
import { failure, messageOf, type Outcome } from "../sdk/errors.ts";
import type { Amounts } from "../sdk/protocol.ts";
import { findCover } from "../sdk/targets/index.ts";
import { type ApprovalRequest, createApprovals } from "./approvals.ts";
import { type AuditRecord, recordsOf } from "./audit/records.ts";
import { createSealer, type SealOptions, type SealState } from "./audit/seal.ts";
import { createTranscripts } from "./audit/transcripts.ts";
import type { Launcher } from "./channel.ts";
import { createCommands } from "./commands.ts";
import { infoOf } from "./core/handles.ts";
import { advance, type Event, initialState } from "./core/index.ts";
import { fixedLimits } from "./core/policy.ts";
import type { Capability, Fact, Process, Verdict } from "./core/state.ts";
import { createExpiry } from "./expiry.ts";
import { createFlights } from "./flights.ts";
import type { Peer, Shell } from "./peer.ts";
import { createReceiver } from "./receive.ts";
import { createRecorder } from "./recorder.ts";
import { createRecordsServer } from "./records-op.ts";
import { createScheduler } from "./scheduler.ts";

export interface Observers {
  /** Each record, once it is written. */
  onRecord?(record: AuditRecord): void;
  /** What a process prints. It is the process's own word, and is not recorded. */
  onLog?(process: string, text: string): void;
  /** Without this, every call that needs approval is rejected. */
  onApproval?(request: ApprovalRequest): void;
}

export interface KernelOptions extends SealOptions, Observers {
  launcher: Launcher;
  clock(): number;
  /** For a budget that several runs share: why this much cannot be reserved now. It can only refuse. */
  vetoReserve?(amounts: Amounts): string | undefined;
}

export interface RunResult {
  state: Exclude<SealState, "running">;
  sealed: boolean;
  /** How each `start` program ended. */
  programs: Record<string, Outcome>;
  /** Why the run was aborted. */
  fault?: { reason: string; host: boolean };
}

export interface Kernel {
  /** Settles, and never rejects, when every sandbox is gone and the run is sealed. */
  done: Promise<RunResult>;
  decide(id: string, digest: string, verdict: Verdict): Outcome;
  revoke(capability: string, by: string): Outcome;
  interrupt(by: string): void;
  /** Those that are alive, to be read and never changed. */
  processes(): Process[];
}

const checkpointMs = 2000;
/** How long services get, at the end, to let go of cancelled calls. */
const windDownMs = 1000;

export async function startKernel(options: KernelOptions): Promise<Kernel> {
  const { run, policy, launcher } = options;
  const { limits } = policy;
  const state = initialState(policy);
  const transcripts = createTranscripts(options.folder);
  const seal = createSealer(options, transcripts);
  const recorder = createRecorder(transcripts, options.onRecord);
  const peers = new Map<Process, Peer>();
  const timers = new Set<NodeJS.Timeout>();
  const result: RunResult = { state: "finished", sealed: false, programs: {} };
  const done = Promise.withResolvers<RunResult>();
  let programsLeft = policy.start.length;
  let windingDown = false;
  let stopped = false;
  let unsealed = false;
  let latest = 0;

  function now(): number {
    latest = Math.max(latest, options.clock());
    return latest;
  }

  const shell: Shell = {
    limits,
    step,
    guarded,
    peerOf: (process) => peers.get(process),
    send: recorder.send,
    afterRecording: recorder.afterRecording,
    expel: (process, reason) =>
      void step({ type: "end", process, outcome: failure("failed", reason), by: "kernel" }),
    later(delayMs, task) {
      const timer = setTimeout(() => {
        timers.delete(timer);
        guarded(task);
      }, delayMs);
      timers.add(timer);
      return () => timers.delete(timer) && clearTimeout(timer);
    },
  };
  const flights = createFlights(shell);
  const commands = createCommands(shell, flights, launcher, {
    note: (call, body) => guarded(() => recorder.append([call.caller.path, body], now())),
    onHostFault: (reason) => abort(reason, true),
  });
  const serveRecords = createRecordsServer(shell, transcripts);
  const approvals = createApprovals(shell, run, options.onApproval);
  const expiry = createExpiry(shell, now);
  const receive = createReceiver(shell, flights, (process, text) =>
    recorder.afterSending(() => options.onLog?.(process, text)),
  );
  const scheduler = createScheduler<Peer>({
    handle(peer, frame) {
      if (!("reason" in frame)) receive(peer, frame);
      else if (frame.hostFault) abort(frame.reason, true);
      else shell.expel(peer.process, frame.reason);
      const { transcriptBytes: most } = limits;
      if (transcripts.isOver(peer.process.path, most, most * fixedLimits.transcriptsInTree)) {
        shell.expel(peer.process, `its transcript passed ${most} bytes, or its tree's passed their share`);
      }
    },
    afterRound,
    onError: abort,
  });

  function step(event: Event): Outcome {
    if (stopped) return failure("unavailable", "the run has ended");
    const veto = event.type === "reserve" && options.vetoReserve?.(event.amounts);
    if (veto) return failure("exhausted", veto);
    const at = now();
    const { facts, outcome } = advance(state, event, at);
    for (const fact of facts) {
      const detail = fact.type === "result" ? flights.detailOf(fact.call, fact.outcome) : undefined;
      for (const entry of recordsOf(run, fact, detail)) recorder.append(entry, at);
      act(fact, detail?.json);
      unsealed = true;
    }
    scheduler.soon();
    return outcome;
  }

  /** Never calls `step`, so that facts are recorded in the order that the core gave them. */
  function act(fact: Fact, valueJson?: string): void {
    if (fact.type === "start") started(fact);
    else if (fact.type === "exit") exited(fact.process, fact.outcome);
    else if (fact.type === "call") {
      flights.decided(fact.call, fact.decision === "deny" ? fact.refusal : undefined);
      if (fact.decision === "ask") approvals.ask(fact.call, fact.loans);
    } else if (fact.type === "dispatch") {
      expiry.watch(fact.call.loans);
      const { call } = fact;
      if (call.answerer) flights.dispatched(call);
      else
        recorder.afterRecording(() =>
          call.command ? commands.start(call, call.command) : serveRecords(call),
        );
    } else if (fact.type === "detach") {
      expiry.watch(fact.call.loans);
      flights.detached(fact.call);
    } else if (fact.type === "result") {
      approvals.withdraw(fact.call);
      flights.finished(fact.call, fact.outcome, valueJson);
    } else if (fact.type === "grant") {
      expiry.watch(fact.grants);
      const holder = peers.get(fact.holder);
      if (holder) recorder.send(holder, { t: "granted", handles: fact.grants.map(infoOf) });
    } else if (fact.type === "revoke") {
      expiry.forget(fact.fallen);
      for (const { holder, handle } of fact.fallen) {
        const peer = peers.get(holder);
        if (peer && handle > 0) recorder.send(peer, { t: "revoked", handle });
      }
    }
  }

  function started({ process, grants, args, call }: Extract<Fact, { type: "start" }>): void {
    const { path, program: name, isolation, parent, service } = process;
    const peer: Peer = { process, outbox: [], offered: false, neverRests: service !== undefined };
    peers.set(process, peer);
    expiry.watch(grants);
    if (service) {
      const slow = `it did not start within ${limits.serviceGraceMs} ms`;
      shell.later(limits.serviceGraceMs, () => process.ready || shell.expel(process, slow));
    }
    recorder.afterRecording(() => {
      if (process.ended) return;
      const role = service ? "service" : "program";
      const family = parent ? `children of ${parent.path}` : path;
      const onReadable = () => scheduler.wake(peer);
      const launch = { role, name, isolation, family, call: call?.id, onReadable } as const;
      const { channel, settings, folders } = launcher.launch(launch);
      peer.channel = channel;
      const early = peer.outbox.splice(0);
      recorder.send(peer, {
        t: "start",
        run,
        process: path,
        role,
        args,
        settings,
        folders,
        handles: grants.map(infoOf),
      });
      peer.outbox.push(...early);
      // A front holds such a grant only to pass it on.
      if (!parent && !service && isolation !== "front" && grants.some(spawnsIsolates))
        launcher.expectFamily(`children of ${path}`);
    });
  }

  const spawnsIsolates = ({ terms: { service, ops, scope } }: Capability) =>
    service.name === "kernel" &&
    ops.includes("spawn") &&
    Object.entries(policy.programs).some(
      ([name, { isolation }]) => isolation === "isolate" && findCover("name", scope, name),
    );

  function exited(process: Process, outcome: Outcome): void {
    const peer = peers.get(process);
    if (peer) drop(peer);
    const parent = process.isolation !== "command" && process.parent && peers.get(process.parent);
    if (parent) recorder.send(parent, { t: "childEnded", child: process.name, outcome });
    if (process.parent || process.service) return;
    result.programs[process.name] = outcome;
    programsLeft--;
  }

  function drop(peer: Peer): void {
    peers.delete(peer.process);
    flights.gone(peer);
    peer.channel?.close();
    peer.channel = undefined;
    launcher.endFamily(peer.process.path);
    launcher.endFamily(`children of ${peer.process.path}`);
  }

  function afterRound(): void {
    if (stopped) return;
    for (const { process, channel } of recorder.commit()) {
      if (!process.service && (channel?.unread() ?? 0) > limits.unreadBytes) {
        shell.expel(process, `it left over ${limits.unreadBytes} bytes unread`);
      }
    }
    if (programsLeft > 0) return;
    if (![...peers.values()].some(flights.owes)) stop("kernel", "the run ended");
    else if (!windingDown) {
      windingDown = true;
      shell.later(windDownMs, () => stop("kernel", "the run ended"));
    }
  }

  function guarded(task: () => void): void {
    try {
      task();
      scheduler.soon();
    } catch (error) {
      abort(error);
    }
  }

  function noteFault(cause: unknown, host = false): void {
    result.state = "aborted";
    result.fault ??= { reason: messageOf(cause), host };
  }

  function abort(cause: unknown, host = false): void {
    noteFault(cause, host);
    stop("kernel", "the run was aborted");
  }

  function stop(by: string, reason: string): void {
    if (stopped) return;
    let recorded = true;
    try {
      step({ type: "stop", outcome: failure("cancelled", reason), by });
      recorder.commit();
    } catch (error) {
      recorded = false;
      noteFault(error);
    }
    stopped = true;
    for (const peer of peers.values()) drop(peer);
    for (const timer of timers) clearTimeout(timer);
    clearInterval(checkpoints);
    void conclude(recorded);
  }

  async function conclude(recorded: boolean): Promise<void> {
    try {
      // What a killed command left behind is cleared, and recorded, before the seal.
      await commands.ended();
      if (recorded) {
        recorder.commit();
        await seal(result.state, now());
      }
      result.sealed = recorded;
    } catch (error) {
      noteFault(error);
    }
    transcripts.close();
    await launcher.close();
    done.resolve(result);
  }

  await seal("running", now());
  const checkpoints = setInterval(() => {
    if (!unsealed) return;
    guarded(() => {
      transcripts.flush();
      unsealed = false;
      seal("running", now()).catch(abort);
    });
  }, checkpointMs);
  guarded(() => {
    const booted = step({ type: "boot" });
    if (!booted.ok) abort(booted.message);
  });

  return {
    done: done.promise,
    decide: approvals.decide,
    processes: () => [...peers.keys()],
    revoke: (capability, by) => step({ type: "withdraw", capability, by }),
    interrupt(by) {
      if (stopped) return;
      result.state = "interrupted";
      stop(by, `the run was interrupted by ${by}`);
    },
  };
}
