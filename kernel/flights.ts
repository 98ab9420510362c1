/** Carries calls between callers and services: deadlines, cancellation, streams and the limits in flight. */
import type { Buffer } from "node:buffer";
import { failure, type Outcome } from "../sdk/errors.ts";
import type { CallMessage, GuestMessage, KernelMessage, StreamMessage } from "../sdk/protocol.ts";
import type { ResultDetail } from "./audit/records.ts";
import { infoOf } from "./core/handles.ts";
import type { Call } from "./core/state.ts";
import { Garbage } from "./frames.ts";
import type { Peer, Shell } from "./peer.ts";
import { createStream, type Stream } from "./streams.ts";

/** A call weighs on its caller until the service lets go of it, even after a cancellation. */
interface Flight {
  readonly call: Call;
  caller: Peer;
  /** Negative once the call is detached. Nobody reads its output then. */
  label: number;
  /** Whose limits it counts against. */
  load: Load;
  bytes: number;
  answerer?: Peer;
  /** In place of an answerer, for a command. */
  local?: (message: KernelMessage) => void;
  /** What the service is to be sent, once it is ready. */
  held?: KernelMessage[];
  input?: Stream;
  inputEnded?: boolean;
  output?: Stream;
  heeded?: boolean;
  reached?: string[];
  stopTimer?: () => void;
  /** Set while the kernel waits for a sign of life from its service. */
  stopGrace?: () => void;
}

interface Load {
  calls: number;
  bytes: number;
}

interface Traffic extends Load {
  made: Map<number, Flight>;
  owed: Map<string, Flight>;
}

export function createFlights(shell: Shell) {
  const { limits } = shell;
  const flights = new Map<Call, Flight>();
  const traffic = new WeakMap<Peer, Traffic>();
  let arriving: { caller: Peer; label: number; bytes: number; announce?: boolean } | undefined;
  let adoptions = 0;

  function trafficOf(peer: Peer): Traffic {
    let known = traffic.get(peer);
    if (!known) {
      known = { made: new Map(), owed: new Map(), calls: 0, bytes: 0 };
      traffic.set(peer, known);
    }
    return known;
  }

  function weigh(flight: Flight, bytes: number): void {
    flight.bytes += bytes;
    flight.load.bytes += bytes;
  }

  function congestionOf(
    { calls, bytes }: Load,
    moreCalls: number,
    moreBytes: number,
    shares = 1,
  ): string | undefined {
    const [maxCalls, maxBytes] = [limits.callsInFlight * shares, limits.bytesInFlight * shares];
    if (moreCalls > 0 && calls + moreCalls > maxCalls) return `it already has ${maxCalls} calls in flight`;
    return bytes + moreBytes > maxBytes ? `it would have over ${maxBytes} bytes in flight` : undefined;
  }

  function land(flight: Flight): void {
    flight.stopGrace?.();
    if (flight.answerer) trafficOf(flight.answerer).owed.delete(flight.call.id);
    unload(flight);
  }

  function unload(flight: Flight): void {
    flight.load.calls--;
    flight.load.bytes -= flight.bytes;
  }

  function toService(flight: Flight, message: KernelMessage): void {
    if (flight.held) flight.held.push(message);
    else if (flight.answerer) shell.send(flight.answerer, message);
    else flight.local?.(message);
  }

  function release(flight: Flight): void {
    const { held = [] } = flight;
    flight.held = undefined;
    for (const message of held) toService(flight, message);
  }

  const finish = ({ call }: Flight, outcome: Outcome) => shell.step({ type: "finish", call, outcome });

  /** A service may only speak of calls that it was handed. */
  function owedBy(peer: Peer, id: string): Flight | undefined {
    const flight = trafficOf(peer).owed.get(id);
    return flight?.held ? undefined : flight;
  }

  /** A service that has the call must heed this within its grace. If not, the call ends with `outcome`, and then the service. */
  function prod(flight: Flight, t: "probe" | "cancel", outcome: Outcome): boolean {
    const { answerer, call } = flight;
    if (!answerer || !owedBy(answerer, call.id)) return false;
    shell.send(answerer, { t, id: call.id });
    flight.stopGrace ??= shell.later(limits.serviceGraceMs, () => {
      finish(flight, outcome);
      shell.expel(
        answerer.process,
        `it did not heed the kernel for ${limits.serviceGraceMs} ms, with ${call.id} overdue`,
      );
    });
    return true;
  }

  function streamFromCaller(flight: Flight, message: StreamMessage, frame: Buffer): void {
    const { id, request } = flight.call;
    if (message.t === "ack") (flight.output ?? createStream()).acknowledge();
    else if (!request.input || flight.inputEnded) throw new Garbage("input for a call that takes none");
    else if (message.t === "end") flight.inputEnded = true;
    else {
      const congestion = congestionOf(flight.load, 0, frame.length);
      if (congestion) return void finish(flight, failure("limit", congestion));
      flight.input ??= createStream();
      flight.input.pass(frame.length, message.data);
      weigh(flight, frame.length);
    }
    toService(flight, { ...message, id });
  }

  function streamFromService(flight: Flight, message: StreamMessage, frameBytes: number): void {
    if (message.t === "chunk") {
      flight.output ??= createStream();
      flight.output.pass(frameBytes, message.data);
    } else weigh(flight, -(flight.input ?? createStream()).acknowledge());
    if (flight.label > 0) shell.send(flight.caller, { ...message, id: flight.label });
    else discardOutput(flight);
  }

  function discardOutput(flight: Flight): void {
    while (flight.output?.unconsumed()) {
      flight.output.acknowledge();
      shell.afterRecording(() => toService(flight, { t: "ack", id: flight.call.id }));
    }
  }

  return {
    begin(caller: Peer, message: CallMessage, bytes: number): void {
      const { id: label, announce, handle, op, target, args, lend, timeoutMs, input } = message;
      const own = trafficOf(caller);
      if (own.made.has(label)) throw new Garbage(`a second call labelled ${label}`);
      arriving = { caller, label, bytes, announce };
      // A service calls on behalf of others, each within its own limits, so one of them cannot use up its room.
      const congestion = congestionOf(own, 1, bytes, caller.process.service ? 1 + own.owed.size : 1);
      shell.step({
        type: "call",
        process: caller.process,
        request: { handle, op, target, args, lend, timeoutMs, input, congestion },
      });
    },

    /** The core's first word on the call that `begin` gave it. */
    decided(call: Call, refusal?: Outcome): void {
      if (!arriving) throw new Error(`${call.id} came from no channel`);
      const { caller, label, bytes, announce } = arriving;
      arriving = undefined;
      if (refusal) return shell.send(caller, { t: "reply", id: label, outcome: refusal });

      if (announce) shell.send(caller, { t: "began", id: label, call: call.id });
      const flight: Flight = { call, caller, label, load: trafficOf(caller), bytes: 0, held: [] };
      flights.set(call, flight);
      trafficOf(caller).made.set(label, flight);
      flight.load.calls++;
      weigh(flight, bytes);
      const timeoutMs = call.request.timeoutMs ?? call.capability?.terms.service.policy?.timeoutMs;
      if (timeoutMs === undefined) return;
      const late = failure("timeout", `${call.request.op} ${call.target} had no answer in ${timeoutMs} ms`);
      const endIn = (ms: number) => shell.later(ms, () => finish(flight, late));
      const graceMs = limits.serviceGraceMs;
      // A service that is stuck has had its grace by the deadline, so the caller's next call finds a fresh one.
      function probe(): void {
        prod(flight, "probe", late);
        flight.stopTimer = endIn(graceMs);
      }
      flight.stopTimer = timeoutMs > graceMs ? shell.later(timeoutMs - graceMs, probe) : endIn(timeoutMs);
    },

    dispatched(call: Call): void {
      const { id, caller, request, target, otherTargets, capability, loans } = call;
      const flight = flights.get(call);
      const answerer = call.answerer && shell.peerOf(call.answerer);
      if (!flight || !answerer || !capability) throw new Error(`${id} has nowhere to go`);
      const { service, scope, except, rootScope } = capability.terms;
      flight.answerer = answerer;
      trafficOf(answerer).owed.set(id, flight);
      weigh(
        flight,
        loans.reduce((sum, { terms }) => sum + terms.size, 0),
      );
      flight.held?.unshift({
        t: "request",
        id,
        service: service.name,
        caller: caller.path,
        op: request.op,
        target,
        args: otherTargets ? { ...Object(request.args), ...otherTargets } : request.args,
        scope,
        except,
        rootScope: service.targets === "url" ? rootScope : undefined,
        lent: loans.map(infoOf),
        input: request.input ?? false,
      });
      if (answerer.process.ready) release(flight);
    },

    answerInKernel(call: Call, local: Flight["local"]): void {
      const flight = flights.get(call);
      if (flight) release(Object.assign(flight, { local }));
    },

    fromKernel(call: Call, message: StreamMessage): void {
      const flight = flights.get(call);
      if (flight) shell.guarded(() => streamFromService(flight, message, 0));
    },

    detached(call: Call): void {
      const flight = flights.get(call);
      const root = shell.peerOf(call.caller);
      if (!flight || !root) throw new Error(`${call.id} has nowhere to go`);
      const { caller: from, label } = flight;
      const { id, request, target, capability } = call;
      trafficOf(from).made.delete(label);
      shell.send(from, { t: "reply", id: label, outcome: { ok: true, value: { detached: true } } });
      // Not the root's load, or a worker could use up the root's calls. The core limits how many are detached.
      unload(flight);
      Object.assign(flight, { caller: root, label: -++adoptions, load: { calls: 1, bytes: flight.bytes } });
      trafficOf(root).made.set(flight.label, flight);
      const service = capability?.terms.service.name ?? "";
      shell.send(root, {
        t: "adopted",
        id: flight.label,
        call: id,
        from: from.process.path,
        service,
        op: request.op,
        target,
      });
      toService(flight, { t: "moved", id, caller: root.process.path });
      if (request.input && !flight.inputEnded) toService(flight, { t: "end", id });
      flight.inputEnded = true;
      discardOutput(flight);
    },

    serviceReady(peer: Peer): void {
      for (const flight of trafficOf(peer).owed.values()) release(flight);
    },

    detailOf(call: Call, outcome: Outcome): ResultDetail {
      const flight = flights.get(call);
      const streamed = flight?.input || flight?.output;
      return {
        json: outcome.ok ? JSON.stringify(outcome.value) : undefined,
        streams: streamed && { input: flight.input?.digest(), output: flight.output?.digest() },
        reached: flight?.reached,
      };
    },

    finished(call: Call, outcome: Outcome, json?: string): void {
      const flight = flights.get(call);
      if (!flight) return;
      flights.delete(call);
      trafficOf(flight.caller).made.delete(flight.label);
      const { caller, label: id } = flight;
      shell.send(
        caller,
        json ? `{"t":"reply","id":${id},"outcome":{"ok":true,"value":${json}}}` : { t: "reply", id, outcome },
      );

      flight.stopTimer?.();
      flight.local?.({ t: "cancel", id: call.id });
      if (!prod(flight, "cancel", outcome)) land(flight);
    },

    answered(peer: Peer, { id, outcome, reached }: Extract<GuestMessage, { t: "answer" }>): void {
      const flight = owedBy(peer, id);
      if (!flight) throw new Garbage("an answer to a call that it was not handed");
      if (flight.call.phase === "finished") return land(flight);
      trafficOf(peer).owed.delete(id);
      flight.reached = reached;
      shell.step({ type: "finish", call: flight.call, outcome, answered: true });
    },

    heeded(peer: Peer, id: string): void {
      const flight = owedBy(peer, id);
      if (!flight) return;
      flight.stopGrace?.();
      flight.stopGrace = undefined;
      flight.heeded = flight.call.phase === "finished";
    },

    cancel(peer: Peer, label: number): void {
      const flight = trafficOf(peer).made.get(label);
      if (flight) finish(flight, failure("cancelled", `${peer.process.path} cancelled the call`));
    },

    /** A message can cross the end of its call on the wire, so one for no open call is dropped. */
    stream(peer: Peer, message: StreamMessage, frame: Buffer): void {
      const { id } = message;
      const flight = typeof id === "number" ? trafficOf(peer).made.get(id) : owedBy(peer, id);
      if (!flight || flight.call.phase === "finished") return;
      if (typeof id === "number") streamFromCaller(flight, message, frame);
      else streamFromService(flight, message, frame.length);
    },

    callOwedBy: (peer: Peer, id: string): Call | undefined => owedBy(peer, id)?.call,
    owes: (peer: Peer): boolean =>
      trafficOf(peer)
        .owed.values()
        .some(({ heeded }) => !heeded),

    gone(peer: Peer): void {
      for (const flight of trafficOf(peer).owed.values()) land(flight);
    },
  };
}
