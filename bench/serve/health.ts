/** `/healthz` beside a bare server's, timed from a process that does nothing else. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

function summaryOf(samples: (number | null)[]) {
  const times = samples.filter((ms) => ms !== null).sort((a, b) => a - b);
  const at = (share: number) => times[Math.ceil(times.length * share) - 1] ?? Number.NaN;
  return {
    count: samples.length,
    failed: samples.length - times.length,
    p50: at(0.5),
    p99: at(0.99),
    max: at(1),
  };
}

export async function timeHealthDuring(url: string, signal: AbortSignal, work: () => Promise<unknown>) {
  using children = new DisposableStack();
  const start = (file: string, ...args: string[]) =>
    children.adopt(fork(join(import.meta.dirname, file), args, { detached: true }), (child) => child.kill());
  const [{ port }] = await once(start("bare.ts"), "message", { signal });
  const probe = start("probe.ts", `${url}/healthz`, `http://127.0.0.1:${port}/`);
  await once(probe, "message", { signal });
  await work();
  probe.send("stop");
  const [[ours, peer]] = await once(probe, "message", { signal });
  return { ours: summaryOf(ours), peer: summaryOf(peer) };
}
