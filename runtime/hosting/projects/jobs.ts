/** The work on a project that is done in a process of its own. Each job takes and gives JSON. */
import { Refused } from "../../errors.ts";
import { Refusal } from "../refusal.ts";
import { moveIn, unpack } from "./archives/unpack.ts";
import { diff, draftCheckpoint } from "./checkpoint.ts";
import { clone } from "./clone.ts";
import { forgetNote, readNotes, writeNote } from "./notes.ts";
import { asRefusal } from "./pinned.ts";

const refusing =
  <Argument, Value>(job: (argument: Argument) => Value) =>
  async (argument: Argument): Promise<Awaited<Value>> => {
    try {
      return await job(argument);
    } catch (error) {
      if (error instanceof Refused)
        throw new Refusal("conflict", error.message.replace(/\S*\/MEMORY\.md/, "MEMORY.md"));
      return asRefusal(error);
    }
  };

export const jobs = {
  unpack: refusing(unpack),
  moveIn: refusing(moveIn),
  clone: refusing(clone),
  draftCheckpoint: refusing(draftCheckpoint),
  diff: refusing(diff),
  readNotes: refusing(readNotes),
  writeNote: refusing(writeNote),
  forgetNote: refusing(forgetNote),
};

type Jobs = typeof jobs;

/** Aborting kills the job. */
export type RunJob = <Name extends keyof Jobs>(
  name: Name,
  argument: Parameters<Jobs[Name]>[0],
  signal: AbortSignal,
  token?: string,
) => Promise<Awaited<ReturnType<Jobs[Name]>>>;
