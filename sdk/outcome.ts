import type { Child } from "./types.ts";

/** A child's result. It is killed if `signal` aborts first. */
export async function outcomeOf(child: Child, signal?: AbortSignal): Promise<unknown> {
  const kill = () => void child.kill().catch(() => {});
  if (signal?.aborted) kill();
  signal?.addEventListener("abort", kill);
  try {
    return await child.wait();
  } finally {
    signal?.removeEventListener("abort", kill);
  }
}
