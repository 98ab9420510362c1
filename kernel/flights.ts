/** Carries calls between callers and services: deadlines, cancellation, streams and the limits in flight. */
import type { Buffer } from "node:buffer";
import { failure, type Outcome } from "../sdk/errors.ts";
import type { CallMessage, GuestMessage, KernelMessage, StreamMessage } from "../sdk/protocol.ts";
import type { Streams } from "./audit/records.ts";
import { infoOf } from "./core/handles.ts";
import type { Call } from "./core/state.ts";
import { Garbage } from "./frames.ts";
import type { Peer, Shell } from "./peer.ts";
import { createStream, type Stream } from "./streams.ts";

/** A call weighs on its caller until the service lets go of it, even after a cancellation. */
interface Flight {
  readonly call: Call;
  readonly caller: Peer;
  readonly label: number;
  bytes: number;
  answerer?: Peer;
  /** What the service is to be sent, once it is ready. */
  held?: KernelMessage[];
  input?: Stream;
  inputEnded?: boolean;
  output?: Stream;
  stopTimer?: () => void;
}

interface Traffic {
  made: Map<number, Flight>;
  owed: Map<string, Flight>;
  calls: number;
  bytes: number;
}

export function createFlights(shell: Shell) {
  const { limits } = shell;
  const flights = new Map<Call, Flight>();
  const traffic = new WeakMap<Peer, Traffic>();
  let arriving: Omit<Flight, "call"> | undefined;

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
    trafficOf(flight.caller).bytes += bytes;
  }

  function congestionOf({ calls, bytes }: Traffic, moreCalls: number, moreBytes: number): string | undefined {
    if (calls + moreCalls > limits.callsInFlight)
      return `it already has ${limits.callsInFlight} calls in flight`;
    if (bytes + moreBytes > limits.bytesInFlight)
      return `it would have over ${limits.bytesInFlight} bytes in flight`;
    return undefined;
  }

  function land(flight: Flight): void {
    flight.stopTimer?.();
    if (flight.answerer) trafficOf(flight.answerer).owed.delete(flight.call.id);
    trafficOf(flight.caller).calls--;
    weigh(flight, -flight.bytes);
  }

  function toService(flight: Flight, message: KernelMessage): void {
    if (flight.answerer && !flight.held) shell.send(flight.answerer, message);
    else flight.held?.push(message);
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

  function streamFromCaller(flight: Flight, message: StreamMessage, frame: Buffer): void {
    const { id, request } = flight.call;
    if (message.t === "ack") (flight.output ?? createStream()).acknowledge();
    else if (!request.input || flight.inputEnded) throw new Garbage("input for a call that takes none");
    else if (message.t === "end") flight.inputEnded = true;
    else {
      const congestion = congestionOf(trafficOf(flight.caller), 0, frame.length);
      if (congestion) return void finish(flight, failure("limit", congestion));
      flight.input ??= createStream();
      flight.input.pass(frame, message.data);
      weigh(flight, frame.length);
    }
    toService(flight, { ...message, id });
  }

  function streamFromService(flight: Flight, message: StreamMessage, frame: Buffer): void {
    if (message.t === "chunk") {
      flight.output ??= createStream();
      flight.output.pass(frame, message.data);
    } else weigh(flight, -(flight.input ?? createStream()).acknowledge());
    shell.send(flight.caller, { ...message, id: flight.label });
  }

  return {
    begin(caller: Peer, { t: _, id: label, ...request }: CallMessage, bytes: number): void {
      const own = trafficOf(caller);
      if (own.made.has(label)) throw new Garbage(`a second call labelled ${label}`);
      arriving = { caller, label, bytes };
      const congestion = congestionOf(own, 1, bytes);
      shell.step({ type: "call", process: caller.process, request: { ...request, congestion } });
    },

    /** The core's first word on the call that `begin` gave it. */
    decided(call: Call, refusal?: Outcome): void {
      if (!arriving) throw new Error(`${call.id} came from no channel`);
      const { caller, label, bytes } = arriving;
      arriving = undefined;
      if (refusal) return shell.send(caller, { t: "reply", id: label, outcome: refusal });

      const flight: Flight = { call, caller, label, bytes: 0, held: [] };
      flights.set(call, flight);
      trafficOf(caller).made.set(label, flight);
      trafficOf(caller).calls++;
      weigh(flight, bytes);
      const timeoutMs = call.request.timeoutMs ?? call.capability?.terms.service.policy?.timeoutMs;
      if (timeoutMs === undefined) return;
      const late = failure("timeout", `${call.request.op} ${call.target} had no answer in ${timeoutMs} ms`);
      flight.stopTimer = shell.later(timeoutMs, () => finish(flight, late));
    },

    dispatched(call: Call): void {
      const { id, caller, request, target, otherTargets, capability, loans } = call;
      const flight = flights.get(call);
      const answerer = call.answerer && shell.peerOf(call.answerer);
      if (!flight || !answerer || !capability) throw new Error(`${id} has nowhere to go`);
      const { service, scope, except } = capability.terms;
      flight.answerer = answerer;
      trafficOf(answerer).owed.set(id, flight);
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
        lent: loans.map(infoOf),
        input: request.input ?? false,
      });
      if (answerer.process.ready) release(flight);
    },

    serviceReady(peer: Peer): void {
      for (const flight of trafficOf(peer).owed.values()) release(flight);
    },

    streamsOf(call: Call): Streams | undefined {
      const { input, output } = flights.get(call) ?? {};
      return input || output ? { input: input?.digest(), output: output?.digest() } : undefined;
    },

    finished(call: Call, outcome: Outcome): void {
      const flight = flights.get(call);
      if (!flight) return;
      flights.delete(call);
      trafficOf(flight.caller).made.delete(flight.label);
      shell.send(flight.caller, { t: "reply", id: flight.label, outcome });

      const { answerer } = flight;
      if (!answerer || !owedBy(answerer, call.id)) return land(flight);
      flight.stopTimer?.();
      shell.send(answerer, { t: "cancel", id: call.id });
      const stuck = `it did not let go of the cancelled ${call.id} within ${limits.serviceGraceMs} ms`;
      flight.stopTimer = shell.later(limits.serviceGraceMs, () => shell.expel(answerer.process, stuck));
    },

    answered(peer: Peer, { id, outcome, spent }: Extract<GuestMessage, { t: "answer" }>): void {
      const flight = owedBy(peer, id);
      if (!flight) throw new Garbage("an answer to a call that it was not handed");
      if (flight.call.phase === "finished") return land(flight);
      trafficOf(peer).owed.delete(id);
      shell.step({ type: "finish", call: flight.call, outcome, spent });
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
      else streamFromService(flight, message, frame);
    },

    callOwedBy: (peer: Peer, id: string): Call | undefined => owedBy(peer, id)?.call,
    owes: (peer: Peer): boolean => trafficOf(peer).owed.size > 0,

    gone(peer: Peer): void {
      for (const flight of trafficOf(peer).owed.values()) land(flight);
    },
  };
}
