/** Output that may be long, and progress while the records are read. */
import type { ReadOptions } from "../../review/log/timeline.ts";
import type { OnProgress } from "../../review/merge.ts";
import { SetupError } from "../../runtime/errors.ts";
import { shown } from "../../runtime/places.ts";
import type { Mask } from "../../runtime/secrets/mask.ts";
import { errnoOf, messageOf } from "../../sdk/errors.ts";
import { inert, say } from "../text.ts";

const maxDamageShown = 20;
let progressShows = false;

export function clearProgress(): void {
  if (progressShows) process.stderr.write("\r\x1b[K");
  progressShows = false;
}

/** It stays silent for the first second. A terminal gets one line that changes, and a file a line every 5 s. */
export function progressLine(): (line: string) => void {
  const { isTTY } = process.stderr;
  let due = performance.now() + 1000;
  return (line) => {
    if (performance.now() < due) return;
    due = performance.now() + (isTTY ? 200 : 5000);
    clearProgress();
    process.stderr.write(isTTY ? line.slice(-(process.stderr.columns || 80) + 1) : `${line}\n`);
    progressShows = isTTY;
  };
}

export function progress(doing: string, folder: string): OnProgress {
  const [show, what] = [progressLine(), `${doing} ${inert(shown(folder))}`];
  return (done, total) => void (done < total && show(`${what}: ${Math.floor((100 * done) / total)}%`));
}

/** Rejects if the reader has gone, so that no more is read for nobody. The status is then 0, so no verdict may use it. */
export function write(text: string): Promise<void> {
  clearProgress();
  return new Promise((resolve, reject) =>
    process.stdout.write(text, (error) => (error ? reject(error) : resolve())),
  );
}

/** Gathers what could not be read. `tell` says it, and gives it for a JSON answer. */
export function damageList(mask: Mask) {
  const messages: string[] = [];
  let count = 0;
  return {
    optionsFor: (folder: string): ReadOptions => ({
      onProgress: progress("reading", folder),
      onDamage: (message) => void (++count <= maxDamageShown && messages.push(message)),
    }),
    async tell(): Promise<string[]> {
      if (count > maxDamageShown) messages.push(`and ${count - maxDamageShown} more`);
      const masked = await mask(messages);
      clearProgress();
      for (const message of masked) say(message);
      if (count > 0) say("that was left out, so the answer is not whole. See `nucleus audit verify`.");
      return masked;
    },
  };
}

export async function explainingFaults(command: () => Promise<number>): Promise<number> {
  try {
    return await command();
  } catch (error) {
    if (errnoOf(error) === "EPIPE") return 0;
    throw errnoOf(error) ? new SetupError(`a file cannot be read or written (${messageOf(error)}).`) : error;
  } finally {
    clearProgress();
  }
}

export function warnIfUnsealed({ sealed }: { sealed: boolean }): void {
  if (!sealed) say("the run is unsealed, so this rests on records that may be cut short or unsigned.");
}
