/** An agent's line to its front: one long call, with reports going up and orders coming down. */
import { createOutbox, valuesIn } from "../../sdk/json-pipe.ts";
import type { Handle } from "../../sdk/types.ts";
import { type Order, orderSchema, type Report } from "./interface.ts";

/** With no handle, as in a composition of the user's own, reports go nowhere. `closed` rejects if the line is lost. */
export function attend(handle: Handle | undefined, onOrder: (order: Order) => void) {
  if (!handle) return { report() {}, async stored() {}, closed: Promise.resolve() };
  const outbox = createOutbox<Report>();
  const waiting: (() => void)[] = [];

  /** Each piece costs the kernel a frame and its answer. So these wait for company, until what has arrived is dealt with. */
  const held: Report[] = [];
  const mayWait = (event: Report) =>
    ["text", "reasoning", "occupancy"].includes(event.type) ||
    (event.type === "message" && event.message.role === "assistant");
  function flush(): void {
    for (const event of held.splice(0)) outbox.send(event);
  }
  function report(event: Report): void {
    held.push(event);
    if (!mayWait(event)) flush();
    else if (held.length === 1) setImmediate(flush);
  }

  async function listen(pieces: AsyncIterable<unknown>): Promise<void> {
    for await (const value of valuesIn(pieces)) {
      const order = orderSchema.parse(value);
      if (order.type === "synced") waiting.shift()?.();
      else onOrder(order);
    }
  }

  return {
    closed: listen(handle.stream("attend", ".", {}, { input: outbox.pieces() })),
    report,
    stored: () =>
      new Promise<void>((resolve) => {
        waiting.push(resolve);
        report({ type: "sync" });
      }),
  };
}
