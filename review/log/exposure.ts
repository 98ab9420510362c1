/** What a command's mounts let it do at a path. The report's page uses this too, so it needs nothing of Node. */
import type { PlannedMount } from "../../kernel/core/mounts.ts";
import { contains } from "../../sdk/targets/path.ts";

export type Exposure = "could read" | "could write";

function accessAt(mounts: PlannedMount[], path: string): PlannedMount["access"][] {
  const around = mounts.findLast((mount) => contains(mount.path, path));
  const below = around ? path.slice(around.path.length).toLowerCase().split("/") : [];
  const guarded = around?.protect?.some((name) => below.includes(name));
  const inside = mounts.filter((mount) => mount !== around && contains(path, mount.path));
  return [guarded ? "read" : (around?.access ?? "none"), ...inside.map(({ access }) => access)];
}

/** The most that the mounts allow at or below any of these absolute paths. */
export function exposureOf(mounts: PlannedMount[], paths: string[]): Exposure | undefined {
  const access = paths.flatMap((path) => accessAt(mounts, path));
  if (access.includes("write")) return "could write";
  return access.includes("read") ? "could read" : undefined;
}
