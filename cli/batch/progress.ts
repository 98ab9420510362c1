/** How far a batch has come: a bar on a terminal, and otherwise a line for each sample. */
import type { BatchEvent, SampleStatus } from "../../runtime/batch/types.ts";

const barWidth = 20;
const clearLine = "\r\x1b[K";

export const tally = (counts: Partial<Record<SampleStatus, number>>): string[] =>
  Object.entries(counts).flatMap(([status, count]) => (count > 0 ? `${count} ${status}` : []));

function clock(ms: number): string {
  const two = (part: number) => String(Math.floor(part) % 60).padStart(2, "0");
  const seconds = ms / 1000;
  return `${Math.floor(seconds / 3600)}:${two(seconds / 60)}:${two(seconds)}`;
}

export function createProgress(stream: NodeJS.WriteStream, quiet = false) {
  const hasBar = !quiet && stream.isTTY && process.env.TERM !== "dumb";
  const began = performance.now();
  let counts: Partial<Record<SampleStatus, number>> = {};
  let [total, skipped, done, running] = [0, 0, 0, 0];

  function draw(): void {
    if (!hasBar || total === 0) return;
    const spent = performance.now() - began;
    const full = Math.floor((barWidth * done) / total);
    const left = done > skipped ? `, ${clock((spent * (total - done)) / (done - skipped))} left` : "";
    const states = [...tally(counts), `${running} running`].join(", ");
    const line = `${"█".repeat(full).padEnd(barWidth, "░")} ${done}/${total}  ${states}  ${clock(spent)}${left}`;
    // A line that wrapped could not be cleared.
    stream.write(clearLine + line.slice(0, (stream.columns || 80) - 1));
  }
  const clear = () => hasBar && stream.write(clearLine);
  const timer = setInterval(draw, 1000).unref();

  return {
    onEvent(event: BatchEvent): void {
      if (event.type === "agent") return;
      if (event.type === "started") running++;
      else if (event.type === "planned") {
        [total, counts] = [event.total, { ...event.skipped }];
        skipped = done = Object.values(counts).reduce((sum, count) => sum + count);
      } else {
        counts[event.result.status] = (counts[event.result.status] ?? 0) + 1;
        running--;
        done++;
      }
      if (hasBar) draw();
      else if (!quiet && event.type !== "started")
        stream.write(`${[`${done}/${total} done`, ...tally(counts)].join(", ")}\n`);
    },
    /** For other text on the same screen. */
    above(write: () => void): void {
      clear();
      write();
      draw();
    },
    close(): void {
      clearInterval(timer);
      clear();
      total = 0;
    },
  };
}
