/** The composition behind `nucleus lean check`. */
import { readFileSync, statSync } from "node:fs";
import { errnoOf, failureOf, messageOf } from "../../sdk/errors.ts";
import { decoded, notUtf8 } from "../../sdk/saved.ts";
import { longestSource, type Problem, type Verdict } from "../../services/lean/interface.ts";
import { whyAbsent } from "../config/misnamed.ts";
import { Refused, SetupError } from "../errors.ts";
import { stateFolderOf } from "../places.ts";
import { loadSettings, projectFolder } from "../settings/load.ts";
import { leanComposition, startSession } from "./session.ts";

export interface CheckOptions {
  theorem?: string;
  leanProject?: string;
  project?: string;
  settings?: string;
  stateDir?: string;
}

type Say = (progress: string) => void;

/** The BOM is kept, so that a verdict's digest is that of the file. */
function readSource(file: string, Unusable: new (message: string) => Error): string {
  let bytes: Buffer | undefined;
  try {
    if (statSync(file).size <= longestSource) bytes = readFileSync(file);
  } catch (error) {
    if (!errnoOf(error)) throw error;
    throw new SetupError(whyAbsent(file) ?? `cannot read "${file}": ${messageOf(error)}. Name a Lean file.`);
  }
  if (!bytes || bytes.length > longestSource)
    throw new Unusable(`"${file}" is over 1 MiB. Move part of it to a Lake project.`);
  if (decoded(bytes) === undefined) throw new Unusable(`"${file}" is ${notUtf8}.`);
  return bytes.toString();
}

export async function checkComposition(options: CheckOptions, say: Say) {
  const stateFolder = stateFolderOf(options);
  const { settings } = loadSettings(projectFolder(options.project), stateFolder, options.settings, say);
  const uses = { ops: ["pose", "confirm"], scope: ["problem"] };
  return leanComposition({ stateFolder, settings }, options, uses, say);
}

/** One candidate has nothing to gain from a warm worker, so its only check is the fresh one. */
export async function checkProof(
  files: { problem: string; candidate: string },
  options: CheckOptions,
  say: Say,
  signal?: AbortSignal,
): Promise<Verdict & { theorem: string; out: string }> {
  const text = readSource(files.problem, SetupError);
  const candidate = readSource(files.candidate, Refused);
  const config = await checkComposition(options, say);
  const { ask, close, out } = await startSession(config, stateFolderOf(options), say);
  try {
    say(`loading ${files.problem} and its imports`);
    const { theorem } = await ask<Problem>("pose", "problem", { text, theorem: options.theorem }, signal);
    say(`checking ${files.candidate} against the theorem ${theorem}`);
    return { ...(await ask<Verdict>("confirm", "problem", { candidate }, signal)), theorem, out };
  } catch (error) {
    if (signal?.aborted) throw new Refused("the check was stopped, so there is no verdict.");
    const { code, message } = failureOf(error);
    throw new SetupError(code === "invalid" ? `${files.problem}: ${message}` : message);
  } finally {
    await close();
  }
}
