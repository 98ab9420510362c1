/** Keeps one of the front's agents running, passes it orders, and hears what it and its subagents report. */
import { type Brief, type Ending, type Order, programs, type Report } from "../../agents/loop/interface.ts";
import { messageOf } from "../../sdk/errors.ts";
import { createOutbox } from "../../sdk/json-pipe.ts";
import type { Child, ProgramContext, SpawnOptions } from "../../sdk/types.ts";
import type { Message } from "../../services/model/interface.ts";
import { SetupError } from "../errors.ts";
import type { Orders, Switchboard } from "./switchboard.ts";

export interface Supervised {
  name: string;
  /** Both are asked at each start, so that an agent that has crashed goes on where it was. */
  birth(as: string): Pick<SpawnOptions, "grants" | "lend"> & { args: Brief };
  history(): Message[];
  onReport(agent: string, report: Report): void;
}

interface Running {
  child: Promise<Child>;
  orders: Orders;
  /** Rejects when it has ended. */
  gone: Promise<never>;
}

/** How long an agent may take to stop its turn, before it is killed. */
const stopMs = 3000;

/** A service starts at its first call, and these two would otherwise start one after the other, behind the agent. */
function warmServices({ handles: { model, read } }: ProgramContext, id: string): void {
  if (model?.ask.length === 0) model.call("stage", id, { messages: [] }).catch(() => {});
  if (read && !read.ask.includes("stat")) read.call("stat", ".").catch(() => {});
}

export function supervise(switchboard: Switchboard, { name, birth, history, onReport }: Supervised) {
  const { context, run, lost } = switchboard.attended;
  let running: Running | undefined;
  let onEnded = (_: Ending) => {};

  function start(): Running {
    const orders = createOutbox<Order>();
    orders.send({ type: "history", messages: history() });
    const as = switchboard.connect(name, orders, (agent, report) => {
      onReport(agent, report);
      if (report.type === "ended" && agent === `${context.process}/${as}`) onEnded(report.ending);
    });
    const options = birth(as);
    const child = context.spawn(programs.agent, { as, ...options });
    if (name === programs.agent) warmServices(context, options.args.model);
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
  const kill = async (which: Running) => (await which.child.catch(() => {}))?.kill();

  return {
    /** Starts it ahead of the first prompt. */
    warm: (): void => void current(),
    /** Nothing if it is not running: the next one gets what `birth` then gives. */
    child: () => running?.child,
    note: (text: string) => current().orders.send({ type: "note", text }),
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
