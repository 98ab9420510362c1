/** The `ultramath` service of a conversation. It runs one exploration at a time. */
import { setTimeout as sleep } from "node:timers/promises";
import {
  type StartRequest,
  type SteerRequest,
  startSchema,
  steerSchema,
} from "../../agents/ultramath/interface.ts";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/types.ts";
import type { Surroundings } from "../chat/plan.ts";
import { announceAdoptions, type TeamHost } from "../team/host.ts";
import { summaryOf } from "./summary.ts";
import type { Running } from "./types.ts";

export interface Offering {
  around: Surroundings;
  host: Omit<TeamHost, "handles" | "tokens">;
  leanProject?: string;
  /** What the conversation has left. */
  tokensLeft(): number | undefined;
  /** A line for the person. */
  say(text: string): void;
  /** For the conversation's agent. */
  note(text: string): void;
}

export async function offerUltramath(offering: Offering) {
  const { switchboard, news } = offering.host;
  let running: Running | undefined;
  let ending: Promise<string> | undefined;
  let last = "No exploration has been started.";

  async function run(request: StartRequest, call: CallContext): Promise<string> {
    const { startAlongside } = await import("./alongside.ts");
    running = await startAlongside(offering, request, call);
    const { id, report, done } = running;
    await call
      .emit(`The exploration ${id} has started, and you are told when it ends. Its report is ${report}.`)
      .catch(() => {});
    last = `The exploration ${id} has ended. ${await done.then(summaryOf, messageOf)}`;
    for (const line of last.split("\n")) offering.say(line);
    offering.note(`[${last}]`);
    return last;
  }

  async function steer(
    { action, text, timeout = 600 }: SteerRequest,
    { signal }: CallContext,
  ): Promise<string> {
    if (action === "message") {
      if (!running || !text)
        throw new NucleusError("invalid", running ? 'give "text"' : "no exploration is running");
      running.tell(text, "chat");
      return "Sent.";
    }
    if (action === "stop") running?.stop();
    if (action !== "status")
      await Promise.race([ending, sleep(timeout * 1000, undefined, { signal, ref: false })]);
    return running ? JSON.stringify(running.status()) : last;
  }

  function runAlone(request: StartRequest, call: CallContext): Promise<string> {
    if (ending) throw new NucleusError("limit", "an exploration is running. Wait for it, or stop it");
    ending = run(request, call).finally(() => {
      running = ending = undefined;
    });
    return ending;
  }

  const ops = { run: { input: startSchema, run: runAlone }, steer: { input: steerSchema, run: steer } };
  await switchboard.attended.context.serve("ultramath", { targets: "name", ops });
  void announceAdoptions(switchboard.attended, news);
  return {
    running: () => running,
    async [Symbol.asyncDispose](): Promise<void> {
      running?.stop();
      await ending?.catch(() => {});
    },
  };
}
