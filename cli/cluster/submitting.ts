/** What `batch` and `prove` share when they are given `--temporal`. */
import type { SubmitOptions } from "../../cluster/dispatcher.ts";
import { SetupError } from "../../runtime/errors.ts";
import { onEndingSignals } from "../signals.ts";

export type SubmitFlags = Partial<SubmitOptions> & { printConfig?: boolean };

export function splitSubmitFlags<Flags extends SubmitFlags>(flags: Flags) {
  const { temporal, shared, taskQueue, namespace, lostAfter, ...others } = flags;
  const given = { shared, taskQueue, namespace, lostAfter };
  if (temporal === undefined && Object.values(given).some((value) => value !== undefined))
    throw new SetupError("--shared, --task-queue, --namespace and --lost-after need --temporal ADDRESS.");
  if (temporal !== undefined && flags.printConfig)
    throw new SetupError(
      "each worker makes its own composition, so --print-config cannot go with --temporal.",
    );
  return [temporal === undefined ? undefined : { temporal, ...given }, others] as const;
}

/** Ctrl-C stops the work. A job on workers outlasts any other signal, such as that of a closed terminal. */
export function endingSignals(submitting: SubmitOptions | undefined, onStop?: () => void) {
  const [stop, leave] = [new AbortController(), new AbortController()];
  onEndingSignals((signal) => {
    if (submitting && signal !== "SIGINT") return leave.abort();
    onStop?.();
    stop.abort();
  });
  return { stop: stop.signal, leave: leave.signal };
}
