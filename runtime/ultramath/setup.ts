/** What a new exploration starts from, whoever starts it. */
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Surroundings } from "../chat/plan.ts";
import { isFetched } from "../conda.ts";
import { SetupError } from "../errors.ts";
import { lock } from "../lock.ts";
import type { Context } from "./context.ts";
import { trackOf } from "./explore.ts";
import { openLean } from "./lean.ts";
import { mostMembers, type Setup } from "./state.ts";

const defaultMembers = 8;
const defaultShare = 500_000;

type Wanted = Partial<Pick<Setup, "members" | "tokens" | "folder" | "leanProject">>;

export function newSetup(
  project: string,
  { members = defaultMembers, tokens, folder, leanProject }: Wanted,
): Omit<Setup, "problem"> {
  if (members > mostMembers) throw new SetupError(`an exploration has at most ${mostMembers} members.`);
  const id = randomBytes(4).toString("hex");
  return {
    ...{ id, project, members, leanProject, runs: [] },
    folder: folder ?? join(project, "ultramath", id),
    tokens: tokens ?? defaultShare * (members + 1),
  };
}

export const lockExploration = (stateFolder: string, id: string) =>
  lock(trackOf(stateFolder, id), `the exploration ${id} is open in another run. End that one first.`);

/** It starts nothing until it is used. */
export const leanFor = (
  around: Surroundings,
  { leanProject }: Pick<Setup, "leanProject">,
  say: (text: string) => void,
): Context["lean"] =>
  leanProject !== undefined || isFetched("lean") ? openLean(around, leanProject, say) : undefined;
