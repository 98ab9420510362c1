/** Warm processes of one role. Each has one set of imports, and one owner whose code it may have run. */
import { createGate } from "../../sdk/gate.ts";
import { Fault } from "../../sdk/warm.ts";
import { loadedSchema } from "./answers.ts";
import type { LeanProcess } from "./process.ts";

interface Wanted {
  /** The file whose imports it must have loaded. */
  text: string;
  /** What those probably are. */
  imports?: string[];
  /** Without one, the process is new, and is not used again. */
  owner?: string;
  signal: AbortSignal;
}

interface Held {
  process: LeanProcess;
  imports: string[];
  owner?: string;
  warm: boolean;
}

export interface Lease extends Held, Disposable {}

export interface Pool {
  /** Waits for a turn. Throws a `Fault` if the imports cannot be loaded. */
  lease(wanted: Wanted): Promise<Lease>;
}

/** A warm process has only a header to parse. */
const warmAnswerMs = 5000;

export function createPool(
  start: () => LeanProcess,
  limits: { busy: number; idle: number; importTimeMs: number },
): Pool {
  /** The last was used last. */
  const idle: Held[] = [];
  const enter = createGate(limits.busy);

  function putBack(held: Held): void {
    if (held.owner === undefined || held.process.isSpent()) held.process.stop();
    else idle.push({ ...held, warm: true });
    if (idle.length > limits.idle) idle.shift()?.process.stop();
  }

  async function findWarm({ text, imports, owner, signal }: Wanted): Promise<Held | undefined> {
    const has = (held: Held, wanted?: string[]) =>
      held.owner === owner && (!wanted || `${held.imports}` === `${wanted}`);
    let index = idle.findLastIndex((held) => has(held, imports));
    if (index < 0) index = idle.findLastIndex((held) => has(held));
    // The first that is asked says which imports the text really has.
    for (let asked = 0; asked < 2 && index >= 0; asked++) {
      const [held] = idle.splice(index, 1) as [Held];
      const answer = await held.process
        .ask({ op: "load", text }, loadedSchema, warmAnswerMs, signal)
        .catch(() => held.process.stop());
      if (answer?.value.loaded && !held.process.isSpent()) return held;
      putBack(held);
      index = idle.findLastIndex((other) => has(other, answer?.value.imports));
    }
    return undefined;
  }

  async function startNew({ text, owner, signal }: Wanted): Promise<Held> {
    signal.throwIfAborted();
    const process = start();
    try {
      const { value } = await process.ask({ op: "load", text }, loadedSchema, limits.importTimeMs, signal);
      return { process, imports: value.imports, owner, warm: false };
    } catch (error) {
      process.stop();
      if (!(error instanceof Fault)) throw error;
      const slow = `they took over ${limits.importTimeMs / 1000} s (the setting lean.importTimeMs)`;
      throw new Fault(
        "refused",
        `its imports cannot be loaded: ${error.kind === "time" ? slow : error.message}`,
      );
    }
  }

  return {
    async lease(wanted) {
      const turn = await enter(wanted.signal);
      try {
        const held = (await findWarm(wanted)) ?? (await startNew(wanted));
        return {
          ...held,
          [Symbol.dispose]() {
            putBack(held);
            turn[Symbol.dispose]();
          },
        };
      } catch (error) {
        turn[Symbol.dispose]();
        throw error;
      }
    },
  };
}
