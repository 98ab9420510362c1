/** The shell service. It keeps no authority between calls: a job or a shell is one long call, with that call's loans. */
import { setTimeout as sleep } from "node:timers/promises";
import { NucleusError } from "../../sdk/errors.ts";
import { type CallContext, defineService } from "../../sdk/index.ts";
import { bash } from "./bash.ts";
import { type CommandLine, shell, shellLimits } from "./interface.ts";
import { type Job, startJob } from "./job.ts";
import { createRegistry } from "./registry.ts";
import { openSession, type Session } from "./session.ts";

const registry = createRegistry<Job | Session>();

function find<Kind extends "job" | "shell">(
  context: CallContext,
  kind: Kind,
): Extract<Job | Session, { kind: Kind }> {
  const task = registry.find(context);
  if (task.kind !== kind)
    throw new NucleusError("invalid", `${context.target} is a ${task.kind}, not a ${kind}`);
  return task as Extract<Job | Session, { kind: Kind }>;
}

function runOnce({ command, limits, ...rest }: CommandLine, context: CallContext) {
  const args = { ...rest, args: ["-c", "--", command], limits: { timeMs: shellLimits.timeMs, ...limits } };
  return registry.counted(context, () => bash(context, args).result);
}

async function waitFor(job: Job, timeMs: number | undefined, { signal }: CallContext) {
  const waited = new AbortController();
  const either = AbortSignal.any([signal, waited.signal]);
  await Promise.race([job.ended, sleep(timeMs ?? 2 ** 31 - 1, undefined, { signal: either })]);
  waited.abort();
  return job.report();
}

const { ops } = shell;

export default defineService({
  targets: shell.targets,
  ops: {
    run: { ...ops.run, run: runOnce },
    open: {
      ...ops.open,
      async run(options, call) {
        const { status, stopped, movedAside } =
          (await (await registry.keep(call, () => openSession(call, options))).result) ?? {};
        return { state: status === undefined ? "stopped" : "exited", status, stopped, movedAside };
      },
    },
    send: {
      ...ops.send,
      run: ({ command, timeMs }, call) =>
        find(call, "shell").send(command, timeMs ?? shellLimits.timeMs, call.signal),
    },
    start: {
      ...ops.start,
      async run(line, call) {
        const job = await registry.keep(call, () => startJob(call, line));
        await job.result;
        return job.report();
      },
    },
    list: {
      ...ops.list,
      run: (_, { caller }) => ({
        entries: registry
          .list(caller)
          .map(({ name, task }) => ({ name, kind: task.kind, ...task.describe() })),
      }),
    },
    output: { ...ops.output, run: (_, call) => find(call, "job").report() },
    wait: { ...ops.wait, run: ({ timeMs }, call) => waitFor(find(call, "job"), timeMs, call) },
    stop: {
      ...ops.stop,
      async run(_, call) {
        const task = registry.find(call);
        task.stop();
        await task.ended;
        return {};
      },
    },
  },
});
