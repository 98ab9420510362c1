/** What happens when the standard streams cannot take what is written to them. */
import { fstatSync, writeFileSync } from "node:fs";
import { errnoOf, messageOf } from "../sdk/errors.ts";
import { say } from "./text.ts";

/** Neither a reader that has gone, as with `| head`, nor a full disk stops a run. A result that is lost fails it. */
export function guardOutput(): void {
  let lost: unknown;
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error) => {
    if (errnoOf(error) === "ENOSPC") lost ??= error;
  });
  // Node takes a write to a file that got only half way for a whole one.
  if (fstatSync(1).isFile())
    process.stdout._write = (chunk: Buffer, _, done) => {
      try {
        writeFileSync(1, chunk);
      } catch (error) {
        lost ??= error;
        return done(error as Error);
      }
      done();
    };
  process.on("exit", () => {
    if (!lost) return;
    say(`the standard output is cut short: ${messageOf(lost)}`);
    process.exitCode ||= 2;
  });
}
