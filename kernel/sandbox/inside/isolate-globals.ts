/** The few web globals that programs expect, and that a bare V8 context lacks. */
import { maxTimers } from "../isolate-wire.ts";

type Task = (...args: unknown[]) => void;

class Signal {
  aborted = false;
  reason: unknown;
  onabort: Task | null = null;
  readonly listeners = new Set<Task>();

  addEventListener(_type: "abort", listener: Task): void {
    this.listeners.add(listener);
  }
  removeEventListener(_type: "abort", listener: Task): void {
    this.listeners.delete(listener);
  }
  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }
  static abort(reason?: unknown): Signal {
    const controller = new Controller();
    controller.abort(reason);
    return controller.signal;
  }
  static timeout(delayMs: number): Signal {
    const controller = new Controller();
    setTimeout(() => controller.abort(named("TimeoutError", "the operation timed out")), delayMs);
    return controller.signal;
  }
}

class Controller {
  readonly signal = new Signal();

  abort(reason: unknown = named("AbortError", "the operation was aborted")): void {
    const { signal } = this;
    if (signal.aborted) return;
    Object.assign(signal, { aborted: true, reason });
    for (const listener of [signal.onabort, ...signal.listeners])
      listener?.({ type: "abort", target: signal });
  }
}

const named = (name: string, message: string) => Object.assign(new Error(message), { name });

function show(value: unknown): string {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value);
  } catch {
    return Object.prototype.toString.call(value);
  }
}

/** `setTimer` asks the host for a timer, or with no delay cancels it. Gives what runs a timer that is due. */
export function installGlobals(setTimer: (request: string) => void, log: (text: string) => void) {
  const timers = new Map<number, () => void>();
  const startedAt = Date.now();
  let nextId = 1;

  const schedule =
    (repeats: boolean) =>
    (task: Task, delayMs: unknown = 0, ...args: unknown[]): number => {
      if (timers.size >= maxTimers) throw new RangeError(`an isolate has at most ${maxTimers} timers`);
      const id = nextId++;
      const arm = () => setTimer(`${id} ${Number(delayMs) || 0}`);
      timers.set(id, () => {
        if (repeats) arm();
        else timers.delete(id);
        task(...args);
      });
      arm();
      return id;
    };
  const clear = (id: number) => void (timers.delete(id) && setTimer(`${Number(id)}`));
  const print = (...values: unknown[]) => log(values.map(show).join(" "));

  Object.assign(globalThis, {
    setTimeout: schedule(false),
    setInterval: schedule(true),
    clearTimeout: clear,
    clearInterval: clear,
    queueMicrotask: (task: Task) => void Promise.resolve().then(() => task()),
    console: { log: print, info: print, warn: print, error: print, debug: print },
    performance: { now: () => Date.now() - startedAt },
    AbortController: Controller,
    AbortSignal: Signal,
  });
  // What these allocate is outside the isolate's memory limit.
  for (const name of ["WebAssembly", "SharedArrayBuffer", "Intl"]) Reflect.deleteProperty(globalThis, name);
  for (const name of ["resize", "transfer"]) Reflect.deleteProperty(ArrayBuffer.prototype, name);
  const fixedLength = new Proxy(ArrayBuffer, {
    construct: (target, [length], made) => Reflect.construct(target, [length], made),
  });
  Object.defineProperty(ArrayBuffer.prototype, "constructor", { value: fixedLength });
  globalThis.ArrayBuffer = fixedLength;
  return (id: number) => timers.get(id)?.();
}
