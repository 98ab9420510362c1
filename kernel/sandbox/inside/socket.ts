/** A sandboxed process's end of its channel. */
import { Socket } from "node:net";
import { splitLines } from "../../../sdk/lines.ts";

/** Announces this process to the kernel. Gives the function that sends a line. */
export function connect(onLine: (line: string) => void): (line: string, atOnce?: boolean) => void {
  const socket = new Socket({ fd: 3, readable: true, writable: true });
  socket.on(
    "data",
    splitLines(Number.POSITIVE_INFINITY, (line) => onLine(line.toString())),
  );
  socket.on("error", () => {}).on("close", () => process.exit(1));
  socket.write("\n");

  let batch: string | undefined;
  function flush(): void {
    if (batch) socket.write(batch);
    batch &&= "";
  }
  function endTurn(): void {
    flush();
    batch = undefined;
  }
  process.on("exit", flush);

  // The first line of a turn leaves at once, for latency. The rest share one write, for throughput.
  return (line, atOnce = false) => {
    const first = batch === undefined;
    batch = `${batch ?? ""}${line}\n`;
    if (first || atOnce || batch.length > 64 << 10) flush();
    if (first) setImmediate(endTurn);
  };
}
