/** Keeps the main agent running, passes it orders, and hears what it and its subagents report. */
import {
  type Brief,
  type Ending,
  type Order,
  programs,
  type Report,
  reportSchema,
} from "../../agents/loop/interface.ts";
import { messageOf } from "../../sdk/errors.ts";
import { createOutbox, valuesIn } from "../../sdk/json-pipe.ts";
import type { CallContext, Child, Grants, ProgramContext } from "../../sdk/types.ts";
import type { Message } from "../../services/model/interface.ts";
import { SetupError } from "../errors.ts";
import type { Attended } from "./attended.ts";

export interface Supervised {
  brief: Brief;
  /** Both are asked at each start, so that an agent that has crashed goes on where it was. */
  grants(): Grants;
  history(): Message[];
  onReport(agent: string, report: Report): void;
}

interface Running {
  child: Promise<Child>;
  orders: ReturnType<typeof createOutbox<Order>>;
  /** Rejects when it has ended. */
  gone: Promise<never>;
}

/** How long an agent may take to stop its turn, before it is killed. */
const stopMs = 3000;

export const isMain = (agent: string): boolean => agent.split("/").length === 2;

/** A service starts at its first call, and these two would otherwise start one after the other, behind the agent. */
function warmServices({ handles: { model, read } }: ProgramContext, id: string): void {
  if (model?.ask.length === 0) model.call("stage", id, { messages: [] }).catch(() => {});
  if (read && !read.ask.includes("stat")) read.call("stat", ".").catch(() => {});
}

export type Supervisor = Awaited<ReturnType<typeof supervise>>;

export async function supervise(
  { context, run, lost }: Attended,
  { brief, grants, history, onReport }: Supervised,
) {
  let running: Running | undefined;
  let onEnded = (_: Ending) => {};

  async function attend(_: unknown, { caller, input, emit }: CallContext): Promise<void> {
    const orders = (isMain(caller) && running?.orders) || createOutbox<Order>();
    async function tell(): Promise<void> {
      for await (const piece of orders.pieces()) await emit(piece);
    }
    async function hear(): Promise<void> {
      for await (const value of valuesIn(input)) {
        const report = reportSchema.parse(value);
        if (report.type === "sync") orders.send({ type: "synced" });
        else onReport(caller, report);
        if (report.type === "ended" && isMain(caller)) onEnded(report.ending);
      }
    }
    await Promise.race([tell(), hear()]).finally(orders.close);
  }
  await context.serve("conversation", { targets: "name", ops: { attend: { run: attend } } });

  function start(): Running {
    const orders = createOutbox<Order>();
    orders.send({ type: "history", messages: history() });
    const child = context.spawn(programs.agent, { args: brief, grants: grants() });
    warmServices(context, brief.model);
    const gone = Promise.race([lost, child.then((agent) => agent.wait())]).then(() => {
      throw new Error("it returned");
    });
    const started = { child, orders, gone };
    gone.catch(() => {
      if (running === started) running = undefined;
    });
    return started;
  }

  const current = () => {
    running ??= start();
    return running;
  };
  const kill = async (which = running) => (await which?.child.catch(() => {}))?.kill();

  return {
    /** Starts it ahead of the first prompt. */
    warm: (): void => void current(),
    /** Nothing if it is not running: the next one gets what `grants` then gives. */
    child: () => running?.child,
    note: (text: string) => current().orders.send({ type: "note", text }),
    kill: () => kill(),
    /** Lets it return by itself, so that the records show an end and not a failure. */
    async dismiss(): Promise<void> {
      const agent = running;
      if (!agent) return;
      agent.orders.close();
      const timer = setTimeout(() => void kill(agent), stopMs);
      await agent.gone.catch(() => {});
      clearTimeout(timer);
    },
    /** Throws only if the host cannot confine. */
    async order(order: Order, signal?: AbortSignal): Promise<Ending> {
      const stopped: Ending = { stop: "cancelled", answer: "", error: "it was stopped" };
      if (signal?.aborted) return stopped;
      const agent = current();
      const ended = Promise.withResolvers<Ending>();
      onEnded = ended.resolve;
      let timer: NodeJS.Timeout | undefined;
      function stop(): void {
        agent.orders.send({ type: "stop" });
        timer = setTimeout(() => void kill(agent), stopMs);
      }
      agent.orders.send(order);
      signal?.addEventListener("abort", stop);
      try {
        return await Promise.race([ended.promise, agent.gone]);
      } catch (error) {
        // An abort of the run reaches the agent first, and says why only once it is sealed.
        const cause = /^the run was aborted/.test(messageOf(error))
          ? await run.done.then(() => lost).catch((why) => why)
          : error;
        if (cause instanceof SetupError) throw cause;
        return signal?.aborted
          ? stopped
          : { stop: "failed", answer: "", error: `the agent ended: ${messageOf(cause)}` };
      } finally {
        clearTimeout(timer);
        signal?.removeEventListener("abort", stop);
      }
    },
  };
}
