import type { RequestMessage, StreamMessage } from "../protocol.ts";
import type { Handle, ServiceDefinition } from "../types.ts";
import { Answer, type Surroundings } from "./answer.ts";
import { createFairQueue } from "./fair-queue.ts";
import type { Handles } from "./handles.ts";
import type { Link } from "./link.ts";

const nothingLent: Record<string, Handle> = Object.freeze(Object.create(null));

/** Answers the calls that the kernel hands to this process. */
export function createAnswers(
  link: Link,
  handles: Handles,
  surroundings: (known: Record<string, Handle>) => Surroundings,
) {
  const open = new Map<string, Answer>();
  const enqueue = createFairQueue(link.port.defer);
  let usual: Surroundings | undefined;

  function answerFor(service: ServiceDefinition, request: RequestMessage): Answer {
    if (request.lent.length === 0) {
      usual ??= surroundings(handles.named);
      return new Answer(link, open, service, request, usual, nothingLent);
    }
    const lent: Record<string, Handle> = Object.create(null);
    const known: Record<string, Handle> = Object.create(null);
    for (const info of request.lent) lent[info.name] = handles.wrap(info, known);
    return new Answer(
      link,
      open,
      service,
      request,
      surroundings(Object.assign(known, lent, handles.named)),
      lent,
    );
  }

  return {
    accept(service: ServiceDefinition, request: RequestMessage): void {
      const answer = answerFor(service, request);
      enqueue(request.caller, () => answer.run());
    },
    moved: (id: string, caller: string) => void Object.assign(open.get(id)?.context ?? {}, { caller }),
    cancel: (id: string) => open.get(id)?.cancel(),
    receive: (id: string, message: StreamMessage) => open.get(id)?.duplex.receive(message),
  };
}
