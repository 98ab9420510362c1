/** From tasks and options to what a batch will do. It changes nothing. */
import { existsSync } from "node:fs";
import { dirname, join, parse, resolve } from "node:path";
import { sectionNames } from "../../agents/loop/interface.ts";
import { sha256 } from "../../kernel/audit/payload.ts";
import { mainRole, ownSections, planChat, type Surroundings, surroundingsOf } from "../chat/plan.ts";
import type { AgentOptions } from "../chat/types.ts";
import { SetupError } from "../errors.ts";
import { contains, realPath, shown } from "../places.ts";
import { reachesOf, writableBy } from "../settings/paths.ts";
import { copyIn, scratchIn } from "./copies.ts";
import { requireGit } from "./git.ts";
import { readOptions } from "./options.ts";
import { readTasks, type Source, type Task } from "./tasks.ts";
import type { BatchOptions, BatchTask, SampleResult } from "./types.ts";
import { isSeenByCommands, viewFor } from "./view.ts";
import { borrowsGit } from "./workspaces.ts";

const maxSamples = 1_000_000;

function outFolder(file: string | undefined, written: string | undefined, around: Surroundings): string {
  const path = written ?? (file && join(dirname(file), `${parse(file).name}.out`));
  if (!path) throw new SetupError('"out" must name a folder for the results.');
  const out = realPath(resolve(path));
  const refuse = (why: string) => new SetupError(`${shown(out)} ${why}. Name another folder with --out.`);
  if (contains(around.stateFolder, out)) throw refuse("lies in the state folder, where no agent may work");
  if (contains(out, around.stateFolder)) throw refuse("holds the state folder");
  if (isSeenByCommands(out, around.settings))
    throw refuse("is shown to every command, so samples would see each other");
  return out;
}

function requireSound(
  sources: Source[],
  hidden: string[],
  writable: string[],
  warn?: (text: string) => void,
) {
  if (sources.some(({ commit }) => commit !== undefined)) requireGit();
  const local = sources.filter(({ isLocal }) => isLocal);
  for (const from of new Set(local.map((source) => source.from))) {
    if (/^\/($|(proc|dev|sys)(\/|$))/.test(from)) throw new SetupError(`${from} cannot be a workspace.`);
    const around = hidden.find((path) => contains(path, from));
    if (around)
      throw new SetupError(
        `the workspace ${shown(from)} cannot be copied: ${shown(around)} is left out, or holds results, records or keys.`,
      );
    const open = writable.find((path) => contains(path, from) || contains(from, path));
    if (open)
      throw new SetupError(
        `the settings let agents or tools write ${shown(open)}, so one could change the workspace ${shown(from)} itself. Remove it.`,
      );
  }
  for (const from of new Set(local.flatMap(({ from, commit }) => (commit === undefined ? from : []))))
    if (borrowsGit(from))
      warn?.(
        `${shown(from)} borrows from another repository, so its copies have no .git. Name a commit for one`,
      );
}

function warnOfHistory(file: string, tasks: Task[], warn?: (text: string) => void): void {
  const real = realPath(file);
  const folders = new Set(tasks.flatMap(({ source, check }) => (source.isLocal && check ? source.from : [])));
  const around = [...folders].find((from) => contains(from, real) && existsSync(join(from, ".git")));
  if (around)
    warn?.(
      `${shown(file)} lies in the workspace ${shown(around)}. If it was ever committed, a command can read its checks from .git`,
    );
}

/** What makes two samples of one task comparable. */
function describeAgent(
  around: Surroundings,
  options: AgentOptions,
  model: string,
): Pick<SampleResult, "model" | "role" | "systemPromptDigest"> {
  const { name, role } = mainRole(around, options);
  const sections = { role: role.prompt, ...around.settings.prompt, ...ownSections(options) };
  // Results that were stored before there was a memory section have digests without it.
  const own = sectionNames
    .filter((name) => name !== "memory" || name in sections)
    .map((name) => sections[name]);
  const systemPromptDigest = own.some((text) => text !== undefined) ? sha256(JSON.stringify(own)) : undefined;
  return { model, role: name, systemPromptDigest };
}

/** For samples that other hosts run, whose models and tools this one need not have. */
interface Elsewhere {
  around: Surroundings;
  model: string;
  hidden: string[];
}

export type BatchPlan = Awaited<ReturnType<typeof planBatch>>;

/** Throws a `SetupError` for bad tasks, options or settings. */
export async function planBatch(
  given: string | readonly BatchTask[],
  batchOptions: BatchOptions,
  elsewhere?: Elsewhere,
) {
  const own = readOptions(batchOptions);
  const options = own.agentOptions;
  const tasks = readTasks(given);
  if (tasks.length * own.samples > maxSamples)
    throw new SetupError(`a batch has at most ${maxSamples} samples. Lower --samples, or split the tasks.`);
  const file = typeof given === "string" ? resolve(given) : undefined;
  const loaded = elsewhere?.around ?? (await surroundingsOf(options));
  const { project, stateFolder, settings } = loaded;
  const out = outFolder(file, own.out, loaded);
  const scratch = scratchIn(out);

  // The tasks hold the checks, and `out` the other samples.
  const { absolute, hidden, hiddenIn, surroundings } = viewFor(loaded, [
    ...[out, ...(file ? [file] : [])],
    ...(elsewhere?.hidden ?? []),
  ]);
  const [, ...writable] = writableBy(project, settings);
  const inOut = [...reachesOf(settings).flatMap(({ read = [] }) => read.map(absolute)), ...writable].find(
    (path) => contains(out, realPath(path)),
  );
  if (inOut) throw new SetupError(`the settings grant ${shown(inOut)}, where samples would see each other.`);
  requireSound(
    tasks.map(({ source }) => source),
    hidden,
    writable,
    options.onWarning,
  );

  if (file) warnOfHistory(file, tasks, options.onWarning);

  return {
    ...{ ...own, tasks, out, scratch, stateFolder, surroundings, hidden, hiddenIn },
    agent: describeAgent(
      loaded,
      options,
      elsewhere?.model ?? planChat(surroundings(scratch), options, {}).modelName,
    ),
    copyOf: ({ id }: Task, sample: number) => copyIn(out, own.keep, id, sample),
  };
}

/** That of the first task's first sample. */
export async function batchComposition(given: string, options: BatchOptions): Promise<object> {
  const { tasks, surroundings, copyOf, agentOptions } = await planBatch(given, options);
  const [task] = tasks as [Task];
  return planChat(surroundings(copyOf(task, 1), task.source), agentOptions, {
    about: { prompt: task.prompt },
  }).config;
}
