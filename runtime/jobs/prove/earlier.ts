/** The job that an earlier `prove` left open. */
import { dirname } from "node:path";
import type { Desk } from "../../open-job.ts";
import { contains } from "../../places.ts";
import type { ProblemFile } from "../../prove/files.ts";
import type { Submitted } from "../submit.ts";

/** By where the problems are, so that a job is still found once one of them has been edited. */
export function deskFor(stateFolder: string, problems: ProblemFile[], theorem?: string): Desk {
  let place = problems[0]?.file ?? "/";
  for (const { file } of problems)
    while (!contains(place, file) && place !== dirname(place)) place = dirname(place);
  return { stateFolder, about: JSON.stringify({ prove: place, theorem }) };
}

export const isOfThese = (job: Submitted, ids: string[]): boolean =>
  job.total === ids.length && ids.every((id, task) => job.entry(task).key === id);
