import { failure, failureOf, NucleusError, type Outcome } from "../errors.ts";
import type { Amounts, RequestMessage, StreamMessage } from "../protocol.ts";
import type { CallContext, Handle, ProcessContext, ServiceDefinition } from "../types.ts";
import { runOp } from "./definition.ts";
import { createDuplex, type Duplex } from "./duplex.ts";
import { createFairQueue } from "./fair-queue.ts";
import type { Handles } from "./handles.ts";
import { encode, type Link } from "./link.ts";

type Surroundings = (known: Record<string, Handle>) => ProcessContext & Pick<CallContext, "folders">;

function checked(amounts: Amounts): Amounts {
  const entries = Object.entries(amounts);
  const sound = ([name, amount]: [string, number]) =>
    /^[A-Za-z0-9][\w-]{0,63}$/.test(name) && Number.isSafeInteger(amount) && amount >= 0;
  if (entries.length <= 16 && entries.every(sound)) return amounts;
  throw new NucleusError("invalid", "amounts are up to 16 named counters, each a whole number from 0 up");
}

/** Answers the calls that the kernel hands to this process. Each gets exactly one answer. */
export function createAnswers(link: Link, handles: Handles, surroundings: Surroundings) {
  const open = new Map<string, { duplex: Duplex; context: CallContext; cancel(): void }>();
  const enqueue = createFairQueue(link.port.defer);

  function handlesFor(request: RequestMessage) {
    const lent: Record<string, Handle> = Object.create(null);
    if (request.lent.length === 0) return { lent, known: handles.named };
    const known: Record<string, Handle> = Object.create(null);
    for (const info of request.lent) lent[info.name] = handles.wrap(info, known);
    return { lent, known: Object.assign(known, lent, handles.named) };
  }

  function accept(service: ServiceDefinition, request: RequestMessage): void {
    const { id, caller, op, target, scope, except } = request;
    const duplex = createDuplex(link, id);
    if (!request.input) duplex.receive({ t: "end", id });
    const controller = new AbortController();
    const { lent, known } = handlesFor(request);
    let running = false;

    const context: CallContext = {
      ...surroundings(known),
      id,
      caller,
      origin: caller,
      op,
      target,
      scope,
      except,
      lent,
      // Getters, because most handlers use neither and both are costly to make.
      get signal() {
        return controller.signal;
      },
      get input() {
        return (async function* () {
          yield* duplex.read();
          controller.signal.throwIfAborted();
        })();
      },
      emit(chunk) {
        const written = duplex.write(chunk);
        // A handler that does not wait for its chunks must not crash the service when a caller leaves.
        written.catch((error) => controller.signal.aborted || finish(failureOf(error)));
        return written;
      },
      reserve: async (amounts) => link.ask({ t: "reserve", call: id, amounts: checked(amounts) }),
      // Sent at once, so that a caller cannot take what was streamed and cancel before the bill.
      spend: (amounts) => link.send({ t: "spend", id, amounts: checked(amounts) }),
    };

    function finish(outcome: Outcome): void {
      if (!open.delete(id)) return;
      duplex.close();
      let ok = outcome.ok;
      let frame = "";
      const fail = (error: unknown) => {
        ok = false;
        frame = encode({ t: "answer", id, outcome: failureOf(error) });
      };
      try {
        frame = encode({ t: "answer", id, outcome });
      } catch (error) {
        fail(error);
      }
      try {
        service.afterCall?.(context, ok);
      } catch (error) {
        fail(error);
      }
      link.port.send(frame);
    }

    open.set(id, {
      duplex,
      context,
      cancel() {
        const message = "the call was cancelled";
        if (running) link.send({ t: "heeded", id });
        else finish(failure("cancelled", message));
        duplex.close();
        controller.abort(new NucleusError("cancelled", message));
      },
    });

    enqueue(caller, async () => {
      if (!open.has(id)) return;
      running = true;
      let outcome: Outcome;
      try {
        outcome = { ok: true, value: await runOp(service, request.args, context) };
      } catch (error) {
        outcome = failureOf(error);
      }
      await duplex.drained();
      finish(outcome);
    });
  }

  return {
    accept,
    moved: (id: string, caller: string) => void Object.assign(open.get(id)?.context ?? {}, { caller }),
    cancel: (id: string) => open.get(id)?.cancel(),
    receive: (id: string, message: StreamMessage) => open.get(id)?.duplex.receive(message),
  };
}
