/** Where a project's memory is, and what the settings say of it. */
import { join } from "node:path";
import { sha256 } from "../../kernel/audit/payload.ts";
import type { Surroundings } from "../chat/plan.ts";

export type Around = Omit<Surroundings, "tools">;
export type Place = ReturnType<typeof placeOf>;

/** The folder comes from the project's real path alone, so nothing that an agent says can choose another. */
export function placeOf({
  project,
  origin = project,
  stateFolder,
  settings,
}: Pick<Around, "project" | "origin" | "stateFolder" | "settings">) {
  const folder = join(stateFolder, "memory", sha256(origin).slice(0, 32));
  const { enabled = true, quietMs = 300_000, maxBytes = 16_384, tokens = 500_000 } = settings.memory ?? {};
  return {
    ...{ project: origin, folder, file: join(folder, "MEMORY.md"), database: join(folder, "memory.db") },
    ...{ enabled, quietMs, maxBytes, tokens },
  };
}
