/** The least that checking a chain can cost: read each line, parse it and hash it. */
import { hash } from "node:crypto";
import { closeSync, globSync, openSync, readSync } from "node:fs";
import { join } from "node:path";

/** Gives the number of lines. */
export default function parseAndHash({ out }: { out: string }): number {
  const buffer = Buffer.allocUnsafe(1 << 20);
  let lines = 0;
  for (const file of globSync("**/transcript.jsonl", { cwd: out })) {
    const descriptor = openSync(join(out, file), "r");
    for (let position = 0, start = 1; start > 0; position += start) {
      const chunk = buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, position));
      start = 0;
      for (let end = chunk.indexOf(10); end >= 0; start = end + 1, end = chunk.indexOf(10, start)) {
        const line = chunk.subarray(start, end);
        if (JSON.parse(line.toString()).prev !== hash("sha256", line, "hex")) lines++;
      }
    }
    closeSync(descriptor);
  }
  return lines;
}
