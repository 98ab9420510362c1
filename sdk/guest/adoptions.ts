import type { DetachedInfo } from "../protocol.ts";
import type { DetachedCall } from "../types.ts";
import { type Link, unwrap } from "./link.ts";

/** A root that never asks must not grow without end. Its transcript has every call. */
const maxUnclaimed = 1024;

/** The calls that descendants have detached to this process, in order. */
export function createAdoptions(link: Link) {
  const unclaimed: DetachedCall[] = [];
  const waiting: ((call: DetachedCall) => void)[] = [];

  return {
    add(id: number, info: DetachedInfo): void {
      const result = link.expect(id).then(unwrap);
      result.catch(() => {});
      const call = { ...info, result, cancel: () => link.send({ t: "cancel", id }) };
      const waiter = waiting.shift();
      if (waiter) waiter(call);
      else if (unclaimed.push(call) > maxUnclaimed) unclaimed.shift();
    },
    next: async (): Promise<DetachedCall> =>
      unclaimed.shift() ?? new Promise((resolve) => waiting.push(resolve)),
  };
}
