import { runWorker, type WorkerOptions } from "../../cluster/worker.ts";
import { examineHost } from "../../runtime/doctor.ts";
import { SetupError } from "../../runtime/errors.ts";
import { shown, stateFolderOf } from "../../runtime/places.ts";
import { onEndingSignals } from "../signals.ts";
import { counted, inert, say } from "../text.ts";

export async function workerCommand({
  quiet,
  ...options
}: WorkerOptions & { quiet?: boolean }): Promise<number> {
  // A host that cannot confine would take tasks, and spoil each.
  for await (const { check, status, detail } of examineHost(stateFolderOf(options))) {
    if (status === "failed") throw new SetupError(`${check}: ${detail}`);
    if (check === "sandbox") break;
  }
  const [stop, hurry] = [new AbortController(), new AbortController()];
  onEndingSignals((signal) => {
    if (stop.signal.aborted) return signal === "SIGINT" ? hurry.abort() : undefined;
    const sooner = options.drain ? ". Ctrl-C ends the wait" : "";
    say(`stopping: a task that does not end in time is sealed, and goes to another worker${sooner}`);
    stop.abort();
  });
  await runWorker(
    { ...options, onWarning: say },
    {
      signal: stop.signal,
      hurry: hurry.signal,
      say: (progress) => quiet || say(inert(progress)),
      onReady({ host, namespace, taskQueue, concurrency }) {
        const models = Object.keys(host.settings.models ?? {}).join(", ") || "none";
        say(
          `worker ${host.name} is ready: ${counted(concurrency, "task")} at once, from the queue "${taskQueue}" of "${namespace}" at ${options.temporal}. Shared folder: ${shown(host.shared)}. Models: ${models}`,
        );
      },
    },
  );
  return 0;
}
