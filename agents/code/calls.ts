/** The tool calls of one piece of code. They take turns, so that a Promise.all over a project fits the kernel's limits. */

const atOnce = 8;

export function createCalls() {
  const waiting: (() => void)[] = [];
  const open = new Set<Promise<unknown>>();
  let running = 0;

  async function inTurn(call: () => Promise<unknown>): Promise<unknown> {
    if (running < atOnce) running++;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await call();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else running--;
    }
  }

  return {
    add(call: () => Promise<unknown>): Promise<unknown> {
      const result = inTurn(call);
      open.add(result);
      return result.finally(() => open.delete(result));
    },
    /** Waits for them all, and for those that they lead to. */
    async settled(): Promise<void> {
      do {
        await Promise.allSettled(open);
        await new Promise((resolve) => setTimeout(resolve));
      } while (open.size > 0);
    },
  };
}
