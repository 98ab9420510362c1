/** Gives a run an empty folder for its records, and keeps what was there. */

import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { sealName } from "../kernel/audit/seal.ts";
import { ifPossible, messageOf } from "../sdk/errors.ts";
import { makePrivateFolder } from "./disk.ts";
import { SetupError } from "./errors.ts";
import { lock } from "./lock.ts";
import { historyOf, shown } from "./places.ts";

const sealedRun = z.object({ run: z.string().regex(/^\w[\w-]{0,63}$/) });

const earlierRunId = (out: string) =>
  ifPossible(() => sealedRun.parse(JSON.parse(readFileSync(join(out, sealName), "utf8"))).run);

function moveToHistory(out: string, run: string): string | undefined {
  const names = existsSync(out) ? readdirSync(out) : [];
  if (names.length === 0) return undefined;
  if (!names.some((name) => name.startsWith(sealName) || existsSync(join(out, name, "transcript.jsonl")))) {
    throw new SetupError(
      `${shown(out)} holds files that are not a run's records. Move them, or choose another "out".`,
    );
  }
  const history = historyOf(out);
  const wanted = join(history, earlierRunId(out) ?? "unknown");
  const kept = existsSync(wanted) || wanted.endsWith("/unknown") ? `${wanted}-before-${run}` : wanted;
  makePrivateFolder(history);
  renameSync(out, kept);
  return kept;
}

export async function claimOutFolder(
  out: string,
  run: string,
): Promise<{ earlier?: string; release(): void }> {
  const release = await lock(
    out,
    `another run is writing to ${shown(out)}. Wait for it, or give this one another "out".`,
  );
  try {
    const earlier = moveToHistory(out, run);
    makePrivateFolder(out);
    return { earlier, release };
  } catch (error) {
    release();
    if (error instanceof SetupError) throw error;
    throw new SetupError(
      `${shown(out)} cannot take the records (${messageOf(error)}). Choose another "out".`,
    );
  }
}
