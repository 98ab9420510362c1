/**
 * What an isolate starts with. The host's two functions stay in this closure, and take only strings,
 * so the module never touches an object of isolated-vm.
 */
import { type Bundle, createGuest } from "../../../sdk/guest/index.ts";
import { utf8Length } from "../../../sdk/guest/link.ts";
import { frameCost, sendWindow, verbs } from "../isolate-wire.ts";
import { installGlobals } from "./isolate-globals.ts";

function refuseImport(id: string): never {
  throw new Error(`${id} is not available in an isolate: use a handle, or "isolation": "process"`);
}

/** Gives the function through which the host delivers lines. */
export function boot(bundle: Bundle, post: (frame: string) => void, setTimer: (request: string) => void) {
  // A linked list, and no array, since the module can replace any method of the prototypes that it shares.
  type Queued = { frame: string; next: Queued | undefined };
  let first: Queued | undefined;
  let last: Queued | undefined;
  let credit = sendWindow;

  function flush(): void {
    while (first && credit > 0) {
      const { frame, next } = first;
      first = next;
      credit -= frameCost(utf8Length(frame));
      post(frame);
    }
    if (!first) last = undefined;
  }

  function send(frame: unknown): void {
    const queued = { frame: typeof frame === "string" ? frame : "", next: undefined };
    if (last) last.next = queued;
    else first = queued;
    last = queued;
    flush();
  }

  const guest = createGuest({ send, defer: (task) => void setTimeout(task) }, bundle, refuseImport);
  const runTimer = installGlobals(setTimer, guest.log);

  return (lines: string): void => {
    try {
      for (const line of lines.split("\n")) {
        const payload = line.slice(1);
        if (line[0] === verbs.frame) guest.receive(payload);
        else if (line[0] === verbs.timer) runTimer(+payload);
        else {
          credit += +payload;
          flush();
        }
      }
    } catch (error) {
      guest.crash(error);
    }
  };
}
