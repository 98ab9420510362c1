/** Says what a change has half done, for as long as it has, so that the host can take it back after a kill. */
import { openSync, writeSync } from "node:fs";
import type { CallContext } from "../../sdk/index.ts";
import { type HalfDone, noteFolder } from "./interface.ts";

export type Noting = <Result>(half: HalfDone, change: () => Result) => Result;

export function createNote(): (context: CallContext) => Noting {
  let descriptor: number | undefined;
  return ({ folders }) =>
    (half, change) => {
      const file = folders[noteFolder];
      if (!file) return change();
      descriptor ??= openSync(file, "r+");
      writeSync(descriptor, `${JSON.stringify({ ...half, at: Date.now() })}\n`, 0);
      try {
        return change();
      } finally {
        writeSync(descriptor, "\n", 0);
      }
    };
}
