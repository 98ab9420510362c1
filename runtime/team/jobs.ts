/** Tells the lead how a job ended, if the worker that started it has gone. */
import type { AuditRecord } from "../../kernel/audit/records.ts";
import type { CommandResult } from "../../sdk/command.ts";
import { messageOf } from "../../sdk/errors.ts";
import type { DetachedCall } from "../../sdk/types.ts";
import { clipped } from "../text.ts";
import type { Channel } from "./channel.ts";

const outputLength = 3000;

export function relayJobs(channel: Channel, seatOf: (process: string) => string | undefined) {
  /** By the id of the call. */
  const jobs = new Map<string, { from: string; label: string }>();

  function relay(id: string, succeeded: boolean, how: string): void {
    const job = jobs.get(id);
    if (job) channel.relay(job.from, succeeded ? "result" : "failure", `Its ${job.label} ${how}`);
    jobs.delete(id);
  }

  return {
    stop: () => jobs.clear(),
    onRecord(record: AuditRecord): void {
      const from = seatOf(record.process);
      if (!from) return;
      if (record.type === "call" && record.service === "shell" && record.op === "start") {
        const command = clipped(String(Object(record.args).command), 200);
        jobs.set(record.id, { from, label: `${record.target} (${command})` });
      } else if (record.type === "result" && jobs.has(record.id)) {
        // A worker that crashes cannot hand its jobs on. The isolate of run_code is no worker.
        const isCutOff =
          !record.ok && record.reason === `${record.process} ended` && record.process.split("/").length === 2;
        if (isCutOff) relay(record.id, false, "was cut off, as the worker ended.");
        else jobs.delete(record.id);
      }
    },
    onAdopted({ call, result }: DetachedCall): void {
      result.then(
        (value) => {
          const { status, stopped, stdout = "", stderr = "" } = value as Partial<CommandResult>;
          const how = stopped ? `at its ${stopped} limit` : `with status ${status}`;
          const output = (stdout + stderr).slice(-outputLength).toWellFormed();
          relay(
            call,
            status === 0 && !stopped,
            `ended ${how}, after the worker had gone.\n${output}`.trimEnd(),
          );
        },
        (error) => relay(call, false, `was ended: ${messageOf(error)}.`),
      );
    },
  };
}
