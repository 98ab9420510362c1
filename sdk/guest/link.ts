import { type Failure, messageOf, NucleusError, type Outcome } from "../errors.ts";
import { type GuestMessage, nestsDeeperThan, type Question, wireLimits } from "../protocol.ts";

/** All that the guest stub needs from its sandbox. */
export interface Port {
  send(frame: string): void;
  /** Runs `task` after waiting messages have been read. */
  defer(task: () => void): void;
}

type WithoutId<Message> = Message extends unknown ? Omit<Message, "id"> : never;

// An isolate has neither Buffer nor TextEncoder.
export function utf8Length(text: string): number {
  let bytes = text.length;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit >= 0x80) bytes += unit < 0x800 || (unit >= 0xd800 && unit < 0xe000) ? 1 : 2;
  }
  return bytes;
}

/** Throws for a message that the kernel would end this process for. */
export function encode(message: GuestMessage): string {
  let frame: string;
  try {
    frame = JSON.stringify(message);
  } catch (error) {
    const code = error instanceof RangeError ? "limit" : "invalid";
    throw new NucleusError(code, `the value cannot be sent as JSON: ${messageOf(error)}`);
  }
  const maxBytes = message.t === "chunk" ? wireLimits.chunkBytes : wireLimits.frameBytes;
  if (frame.length * 3 > maxBytes && utf8Length(frame) > maxBytes) {
    throw new NucleusError("limit", `the message is over ${maxBytes} bytes as JSON: send it in parts`);
  }
  if (nestsDeeperThan(message, wireLimits.nesting)) {
    throw new NucleusError("limit", `the message nests more than ${wireLimits.nesting} levels deep`);
  }
  return frame;
}

export function unwrap<Value>(outcome: Outcome): Value {
  if (outcome.ok) return outcome.value as Value;
  throw new NucleusError(outcome.code, outcome.message);
}

export type Link = ReturnType<typeof createLink>;

/** Pairs each question to the kernel with its reply. */
export function createLink(port: Port) {
  const waiting = new Map<number, (outcome: Outcome) => void>();
  let nextId = 1;
  let severed: Failure | undefined;
  const send = (message: GuestMessage) => port.send(encode(message));

  function begin(question: WithoutId<Question>, onReply: (outcome: Outcome) => void): number {
    const id = nextId++;
    send(Object.assign(question, { id }));
    waiting.set(id, onReply);
    if (severed) port.defer(failWaiting);
    return id;
  }

  function replied(id: number, outcome: Outcome): void {
    waiting.get(id)?.(outcome);
    waiting.delete(id);
  }

  function failWaiting(): void {
    for (const id of [...waiting.keys()]) if (severed) replied(id, severed);
  }

  return {
    port,
    send,
    begin,
    /** For a call that another process began. */
    expect: (id: number) => new Promise<Outcome>((resolve) => waiting.set(id, resolve)),
    ask: <Value>(question: WithoutId<Question>): Promise<Value> =>
      new Promise((resolve, reject) => {
        begin(question, (outcome) =>
          outcome.ok
            ? resolve(outcome.value as Value)
            : reject(new NucleusError(outcome.code, outcome.message)),
        );
      }),
    replied,
    /** For a guest that outlives its kernel: every question fails, those to come too. */
    sever(why: Failure): void {
      severed = why;
      failWaiting();
    },
  };
}
