/** The `conversation` service: a line from the front to each of its agents. */
import { type Order, type Report, reportSchema } from "../../agents/loop/interface.ts";
import { createOutbox, valuesIn } from "../../sdk/json-pipe.ts";
import type { CallContext } from "../../sdk/types.ts";
import type { Attended } from "../attended.ts";

export type Orders = ReturnType<typeof createOutbox<Order>>;
export type Switchboard = Awaited<ReturnType<typeof openSwitchboard>>;

type OnReport = (agent: string, report: Report) => void;

/** The front's child that a process is, or descends from. */
export const childOf = (process: string): string => process.split("/")[1] ?? "";

export async function openSwitchboard(attended: Attended) {
  const { context } = attended;
  const lines = new Map<string, { orders: Orders; onReport: OnReport }>();
  const counts = new Map<string, number>();

  async function attend(_: unknown, { caller, input, emit }: CallContext): Promise<void> {
    const line = lines.get(childOf(caller));
    // A subagent reports on its ancestor's line, and takes no orders.
    const orders = (caller.split("/").length === 2 && line?.orders) || createOutbox<Order>();
    async function tell(): Promise<void> {
      for await (const piece of orders.pieces()) await emit(piece);
    }
    async function hear(): Promise<void> {
      for await (const value of valuesIn(input)) {
        const report = reportSchema.parse(value);
        if (report.type === "sync") orders.send({ type: "synced" });
        else line?.onReport(caller, report);
      }
    }
    await Promise.race([tell(), hear()]).finally(orders.close);
  }
  await context.serve("conversation", { targets: "name", ops: { attend: { run: attend } } });

  /** The kernel takes no name twice, so the later ones gain `-2`, `-3`. */
  function unused(name: string): string {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count === 1 ? name : `${name}-${count}`;
  }

  return {
    attended,
    unused,
    /** Gives the name to spawn the agent as. */
    connect(name: string, orders: Orders, onReport: OnReport): string {
      const as = unused(name);
      lines.set(as, { orders, onReport });
      return as;
    },
  };
}
