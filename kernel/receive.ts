/** What each message from a guest does. The sender is known from its channel, and from nothing that it says. */
import type { Buffer } from "node:buffer";
import { failure, type Outcome } from "../sdk/errors.ts";
import type { GuestMessage } from "../sdk/protocol.ts";
import type { createFlights } from "./flights.ts";
import { decodeFrame, Garbage } from "./frames.ts";
import type { Peer, Shell } from "./peer.ts";

export function createReceiver(
  shell: Shell,
  flights: ReturnType<typeof createFlights>,
  onLog: (process: string, text: string) => void,
) {
  function offered(peer: Peer, message: Extract<GuestMessage, { t: "offer" }>): void {
    const { process } = peer;
    if (peer.offered) throw new Garbage("a second offer");
    peer.offered = true;
    shell.step({ type: "ready", process });
    flights.serviceReady(peer);
    const parent = process.parent && shell.peerOf(process.parent);
    if (parent) shell.send(parent, { t: "childOffers", child: process.name, interface: message.interface });
  }

  function act(peer: Peer, message: GuestMessage, frame: Buffer): unknown {
    const { process } = peer;
    const reply = (id: number, outcome: Outcome) => shell.send(peer, { t: "reply", id, outcome });
    switch (message.t) {
      case "call":
        return flights.begin(peer, message, frame.length);
      case "answer":
        return flights.answered(peer, message);
      case "cancel":
        return flights.cancel(peer, message.id);
      case "chunk":
      case "ack":
      case "end":
        return flights.stream(peer, message, frame);
      case "grant":
        return reply(
          message.id,
          shell.step({ type: "grant", process, child: message.child, grants: message.grants }),
        );
      case "revoke":
        return reply(
          message.id,
          shell.step({ type: "revoke", process, child: message.child, name: message.name }),
        );
      case "kill":
        return reply(message.id, shell.step({ type: "kill", process, child: message.child }));
      case "reserve": {
        const call = flights.callOwedBy(peer, message.call);
        if (!call) return reply(message.id, failure("cancelled", "it is not answering that call"));
        return reply(message.id, shell.step({ type: "reserve", call, amounts: message.amounts }));
      }
      case "spend": {
        const call = flights.callOwedBy(peer, message.id);
        return call && shell.step({ type: "spend", call, amounts: message.amounts });
      }
      case "heeded":
        return flights.heeded(peer, message.id);
      case "offer":
        return offered(peer, message);
      case "log":
        return onLog(process.path, message.text);
      case "exit": {
        // A process cannot pass its own failure off as a kill.
        const outcome = message.outcome.ok ? message.outcome : failure("failed", message.outcome.message);
        return shell.step({ type: "end", process, outcome, by: process.path });
      }
    }
  }

  return function receive(peer: Peer, frame: Buffer): void {
    try {
      act(peer, decodeFrame(frame), frame);
    } catch (error) {
      if (!(error instanceof Garbage)) throw error;
      shell.expel(peer.process, `it sent ${error.message}`);
    }
  };
}
