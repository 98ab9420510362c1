/** From Temporal's activities to a worker's tasks. */
import type { Client } from "@temporalio/client";
import * as z from "zod";
import { SetupError } from "../runtime/errors.ts";
import { type Calling, giveUp } from "../runtime/jobs/attempt.ts";
import { digestSchema, idSchema } from "../runtime/jobs/format.ts";
import type { Host } from "../runtime/jobs/host.ts";
import { createWorker } from "../runtime/jobs/worker.ts";
import { clipped } from "../runtime/text.ts";
import { errnoOf, messageOf } from "../sdk/errors.ts";
import type { Activities } from "./contract.ts";
import { hireHelper, takeFrom } from "./helpers.ts";
import { sdk } from "./sdk.ts";

export const heartbeatMs = 1000;

/** Each further attempt would spend its budget, and then fail to keep its result in the same way. */
const ofUnfitDisk = new Set<unknown>(["ENOSPC", "EDQUOT", "EROFS", "EACCES"]);

const nameSchema = z.object({ job: idSchema, digest: digestSchema, task: z.int().min(0) });
const orderSchema = nameSchema.extend({ lostAfterMs: z.number().positive() });

interface Around {
  client: Client;
  taskQueue: string;
  /** Aborts when this worker ends its tasks. */
  leaving: AbortSignal;
  say(progress: string): void;
}

export function activitiesOf(host: Host, { client, taskQueue, leaving, say }: Around): Activities {
  const { Context } = sdk("activity");
  const worker = createWorker(host, say);

  /** A refusal is a result, since no retry would change it. Any other fault leaves the task to another attempt. */
  async function attended(
    work: (calling: Calling) => unknown,
    beatMs = heartbeatMs,
  ): Promise<string | undefined> {
    const context = Context.current();
    // They also bring the news of a cancellation.
    using _ = setInterval(() => context.heartbeat(), beatMs);
    const isCancelled = () => context.cancellationDetails?.cancelRequested === true;
    const signal = AbortSignal.any([context.cancellationSignal, leaving]);
    try {
      return void (await work({ signal, isCancelled }));
    } catch (error) {
      const why = clipped(messageOf(error), 2000);
      if (!(error instanceof SetupError || ofUnfitDisk.has(errnoOf(error)))) {
        if (!signal.aborted) host.warn(`an attempt failed: ${why}`);
        throw new Error(why);
      }
      host.warn(`refused a job: ${why}`);
      return `the worker ${host.name} refused it: ${why}`;
    }
  }

  return {
    async runTask(given) {
      const order = orderSchema.parse(given);
      const hire = () => hireHelper(client, taskQueue, order, leaving);
      // A page's tasks all write to one workflow, so they beat no faster than they must.
      const beatMs = Math.max(heartbeatMs, order.lostAfterMs / 10);
      return attended((calling) => worker.run(order, calling, hire), beatMs);
    },
    helpTask: (given) =>
      attended((calling) => {
        const { workflowId = "" } = Context.current().info.workflowExecution ?? {};
        return worker.help(nameSchema.parse(given), calling, takeFrom(client, workflowId, calling.signal));
      }),
    giveUp: (given, why) => attended(() => giveUp(host, nameSchema.parse(given), why)),
  };
}
