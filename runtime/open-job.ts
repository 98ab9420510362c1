/** How a command finds the job that it has left running on other hosts. */
import { join } from "node:path";
import { sha256 } from "../kernel/audit/payload.ts";
import { isAbsent } from "./places.ts";

/** Where a command keeps its jobs. */
export interface Desk {
  stateFolder: string;
  /** What tells this command from another, such as its `--out`. */
  about: string;
}

export const jobsFolder = ({ stateFolder }: Desk): string => join(stateFolder, "jobs");

/** The file in `jobsFolder` that names the open job. */
export const pointerOf = ({ about }: Desk): string => `open/${sha256(about)}.json`;

/** Throws if it cannot tell, or the work would be done twice. */
export const hasOpenJob = (desk: Desk): boolean => !isAbsent(join(jobsFolder(desk), pointerOf(desk)));
