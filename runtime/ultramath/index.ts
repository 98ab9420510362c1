/** `nucleus ultramath`: an exploration in a run of its own. */

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import { files } from "../../services/files/interface.ts";
import { longestSource } from "../../services/lean/interface.ts";
import { fileGrantsFor } from "../chat/file-grants.ts";
import { noUsage } from "../chat/meter.ts";
import { personOf } from "../chat/options.ts";
import { surroundingsOf } from "../chat/plan.ts";
import { readText } from "../config/document.ts";
import { whyAbsent } from "../config/misnamed.ts";
import { SetupError } from "../errors.ts";
import { readLakeProject } from "../lean/lake.ts";
import { requireNewFolder } from "../new-folder.ts";
import { contains, realPath, stateFolderOf } from "../places.ts";
import { asked } from "../settings/ask.ts";
import { projectFolder } from "../settings/load.ts";
import { planTeam, startTeamHost } from "../team/host.ts";
import type { Context } from "./context.ts";
import { explore } from "./explore.ts";
import { confirm, outcomeOf } from "./outcome.ts";
import { readProblem } from "./problem.ts";
import { reachOf } from "./reach.ts";
import { writeReport } from "./report.ts";
import { leanFor, lockExploration, newSetup } from "./setup.ts";
import { acceptedIn, type Setup, type State } from "./state.ts";
import { openStore, type Store } from "./store.ts";
import type { Outcome, Running, UltramathOptions } from "./types.ts";

const own = { folder: "front-folder", problem: "front-problem" };

function problemIn(given: UltramathOptions["problem"] = ""): { text?: string; file?: string } {
  if (typeof given === "object") return given;
  if (existsSync(given)) return { file: realPath(resolve(given)) };
  if (given === "-")
    throw new SetupError("standard input is for the coordinator. Put the problem in a file.");
  // A misspelt name would otherwise be explored as the problem.
  if (/^([^\n]*\.(md|markdown|tex|pdf|txt|lean)|[\w./~-]+\.[a-z]{2,8})$/i.test(given))
    throw new SetupError(
      whyAbsent(given) ??
        `there is no file ${given}. If that is the problem's text, end it with a full stop.`,
    );
  return { text: given };
}

function newFolder(out: string, stateFolder: string): string {
  if (contains(stateFolder, realPath(resolve(out))))
    throw new SetupError("--out cannot lie in the state folder, which agents may not see.");
  return requireNewFolder(out, ", or go on with --resume");
}

function earlierId(store: Store, { resume, project, ...options }: UltramathOptions): string | undefined {
  if (resume === undefined) return undefined;
  const fixed = (["problem", "statement", "members", "out"] as const).find(
    (key) => options[key] !== undefined,
  );
  if (fixed) throw new SetupError(`a resumed exploration keeps its ${fixed}. Leave that out.`);
  return store.find(resume, projectFolder(project));
}

async function prepare(options: UltramathOptions, earlier?: State) {
  if (!earlier && options.problem === undefined)
    throw new SetupError("give the problem, as text or as a file, or --resume.");
  const around = await surroundingsOf({ ...options, project: earlier?.setup.project ?? options.project });
  const { project, stateFolder, settings } = around;
  const leanProject =
    options.leanProject === undefined ? earlier?.setup.leanProject : resolve(options.leanProject);
  // Otherwise only a member would learn of a wrong folder, once it had a proof.
  if (leanProject !== undefined) readLakeProject(leanProject);
  const allowed = settings.grants?.tokens ?? Number.POSITIVE_INFINITY;
  const setup = earlier
    ? Object.assign(earlier.setup, {
        tokens: options.maxTokens ?? Math.min(earlier.setup.tokens, allowed),
        leanProject,
      })
    : newSetup(project, {
        ...{ members: options.members, tokens: options.maxTokens ?? settings.grants?.tokens, leanProject },
        folder: options.out === undefined ? undefined : newFolder(options.out, stateFolder),
      });
  // A stored path grants nothing: a chat's agent may have named it, and it may be hidden by now.
  const problem = earlier ? {} : problemIn(options.problem);
  const { named } = fileGrantsFor(project, around);
  const grants = {
    [own.folder]: { ...named(setup.folder, true), ask: asked(files, settings.ask?.files) },
    ...(problem.file !== undefined && { [own.problem]: named(problem.file, false) }),
  };
  const spent = earlier?.seats.reduce((sum, seat) => sum + seat.spent, 0);
  const front = { name: "ultramath", id: setup.id, grants, spent, resumes: setup.runs.at(-1)?.run };
  return {
    around,
    setup,
    problem,
    plan: planTeam(around, { ...options, maxTokens: setup.tokens, leanProject }, front),
  };
}

export async function ultramathComposition(options: UltramathOptions): Promise<object> {
  using store = openStore(stateFolderOf(options), false);
  const id = earlierId(store, options);
  return (await prepare(options, id === undefined ? undefined : store.load(id).state)).plan.config;
}

async function supplied(
  given: NonNullable<UltramathOptions["statement"]>,
  lean: Context["lean"],
  by: string,
): Promise<Setup["target"]> {
  const { file, text } =
    typeof given === "object"
      ? given
      : { file: given, text: readText(resolve(given), "Name a Lean file", longestSource) };
  if (!lean) throw new SetupError("--statement needs Lean. nucleus setup lean installs it.");
  const statement = await lean.state(text, { trusted: true }).catch((error) => {
    throw new SetupError(`${file}: ${failureOf(error).message}`);
  });
  return { statement, by };
}

/** With no agent and no model: confirms `entry` if one is given, and writes the report again. */
export async function reviewExploration(options: UltramathOptions, entry?: number): Promise<Outcome> {
  using undo = new DisposableStack();
  const stateFolder = stateFolderOf(options);
  const store = undo.use(openStore(stateFolder, false));
  const id = earlierId(store, options);
  if (id === undefined) throw new SetupError("--confirm goes with --resume.");
  undo.defer(await lockExploration(stateFolder, id));
  const exploration = store.load(id);
  try {
    if (entry !== undefined) confirm(exploration, entry, personOf(options));
    writeReport(exploration.state);
  } catch (error) {
    throw new SetupError(
      `${error instanceof NucleusError ? "" : "the report cannot be written: "}${failureOf(error).message}.`,
    );
  }
  return outcomeOf(exploration.state, { stop: "unfinished", usage: noUsage });
}

/** Whether `resume` names one that has nothing left to run. */
export function isAccepted(options: UltramathOptions): boolean {
  using store = openStore(stateFolderOf(options), false);
  const id = earlierId(store, options);
  return id !== undefined && acceptedIn(store.load(id).state) !== undefined;
}

/** Throws a `SetupError` for a bad problem, options or settings, or an unfit host. */
export async function startUltramath(options: UltramathOptions): Promise<Running> {
  const { onEvent, onWarning = () => {} } = options;
  await using undo = new AsyncDisposableStack();
  const stateFolder = stateFolderOf(options);
  const store = undo.use(openStore(stateFolder, true));
  const id = earlierId(store, options);
  if (id !== undefined) undo.defer(await lockExploration(stateFolder, id));
  let exploration = id === undefined ? undefined : store.load(id);
  const { around, setup, problem, plan } = await prepare(options, exploration?.state);
  const lean = undo.use(leanFor(around, setup, onWarning));
  const target =
    options.statement === undefined ? undefined : await supplied(options.statement, lean, plan.person);
  const host = undo.use(await startTeamHost(plan, options));
  const { handles } = host.switchboard.attended.context;
  const reach = reachOf(
    plan.agent,
    host.handles,
    Object.values(own).flatMap((name) => handles[name] ?? []),
  );
  if (!exploration) {
    undo.defer(await lockExploration(stateFolder, setup.id));
    exploration = store.create({
      ...setup,
      target,
      problem: await readProblem(problem, reach, handles.pdf, onWarning),
    });
  }
  const running = await explore(exploration, { around, host, reach, lean, onEvent, onWarning });
  const cleanUp = undo.move();
  return { ...running, done: running.done.finally(() => cleanUp.disposeAsync()) };
}
