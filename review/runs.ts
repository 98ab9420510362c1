/** Finds runs, and the files of a run. No link inside a run is followed. */
import { type Dirent, existsSync, lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Seal, sealName } from "../kernel/audit/seal.ts";
import { SetupError } from "../runtime/errors.ts";
import { shown } from "../runtime/places.ts";
import { maxSealBytes } from "../runtime/seals.ts";
import { Malformed, parseSeal } from "./formats.ts";
import { Lines } from "./lines.ts";

const transcriptName = "transcript.jsonl";

const entriesOf = (folder: string): Dirent[] =>
  readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));

/** Other programs write files of this name too. */
function holdsTranscript(folder: string): boolean {
  const file = join(folder, transcriptName);
  if (!lstatSync(file, { throwIfNoEntry: false })?.isFile()) return false;
  try {
    return /^\W*v":\d+,"seq":/.test(String(new Lines(file).next()));
  } catch {
    return false;
  }
}

/** A run whose seal was removed is still a run, or removing it would hide the run from `verify`. */
function runsIn(folder: string): string[] {
  const entries = entriesOf(folder);
  if (entries.some(({ name }) => name === sealName)) return [folder];
  const pathsOf = (test: (entry: Dirent) => boolean) =>
    entries.filter(test).map(({ name }) => join(folder, name));
  const isSealed = (path: string) => existsSync(join(path, sealName));
  const below = pathsOf((entry) => entry.isDirectory() && !["node_modules", ".git"].includes(entry.name));
  const linked = pathsOf((entry) => entry.isSymbolicLink()).filter(isSealed);
  const lostSeal = below.some((path) => !isSealed(path) && holdsTranscript(path));
  const inside = [...below.flatMap(runsIn), ...linked];
  return lostSeal ? [folder, ...inside.filter(isSealed)] : inside;
}

/** The folder itself if it is a run, and otherwise every run below it. */
export function findRuns(written: string, mayBeNone = false): string[] {
  const folder = resolve(written);
  const refuse = (why: string) =>
    new SetupError(`${shown(folder)} ${why}. Name the folder that holds ${sealName}.`);
  if (!existsSync(folder)) throw refuse("does not exist");
  if (!statSync(folder).isDirectory()) throw refuse("is not a folder");
  if (existsSync(join(folder, transcriptName)) && !existsSync(join(folder, sealName)))
    throw refuse("is one process of a run");
  const runs = runsIn(folder);
  if (runs.length === 0 && !mayBeNone) throw refuse("holds no run");
  return runs;
}

export function findRun(written: string): string {
  const [first = "", ...rest] = findRuns(written);
  if (rest.length === 0) return first;
  throw new SetupError(`${written} holds ${rest.length + 1} runs. Name one, such as ${shown(first)}.`);
}

export interface RunFiles {
  /** Relative to the run's folder. */
  transcripts: { path: string; bytes: number }[];
  others: string[];
}

export function listFiles(folder: string): RunFiles {
  const files: RunFiles = { transcripts: [], others: [] };
  const waiting = [""];
  for (const prefix of waiting) {
    for (const entry of entriesOf(join(folder, prefix))) {
      const path = prefix + entry.name;
      if (entry.isDirectory()) waiting.push(`${path}/`);
      else if (entry.isFile() && entry.name === transcriptName)
        files.transcripts.push({ path, bytes: lstatSync(join(folder, path)).size });
      else if (path !== sealName) files.others.push(path);
    }
  }
  return files;
}

/** Checks its shape, and not its signature. Throws `Malformed`. */
export function readSeal(folder: string): Seal {
  const file = join(folder, sealName);
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (!stats) throw new Malformed("is missing, though a run writes one before its first record");
  if (!stats.isFile()) throw new Malformed("is not a plain file");
  if (stats.size > maxSealBytes) throw new Malformed(`is larger than the limit of ${maxSealBytes} bytes`);
  return parseSeal(new TextDecoder().decode(readFileSync(file)));
}
