/** Starts one of the server's own child processes. */
import { type ChildProcess, fork } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { getPriority, setPriority } from "node:os";
import { join } from "node:path";
import { ownFolder } from "../../kernel/sandbox/cgroups.ts";
import { errnoOf } from "../../sdk/errors.ts";
import { inPackage } from "../places.ts";

/** What it starts inherits this, so that no amount of work keeps the server from answering. */
const niceness = { runner: 15, chore: 10 };

/**
 * In the root cpu cgroup, Linux gives each session an equal share whatever its niceness, and each sandbox is a session.
 * So the server steps out of it, where it may. With version 2 that is for systemd to do, by `CPUWeight=`.
 */
export function leaveAutogroups(): void {
  try {
    const own = ownFolder("cpu");
    // Only the root has this file.
    if (!own || !existsSync(join(own, "release_agent"))) return;
    const folder = join(own, "nucleus.serve");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "cgroup.procs"), "0");
  } catch (error) {
    if (!errnoOf(error)) throw error;
  }
}

export function forkChild(bundle: "runner" | "chore"): ChildProcess {
  const child = fork(inPackage(`dist/${bundle}.cjs`), {
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    // Out of the terminal's group, since the server decides how its runs end.
    detached: true,
  });
  if (child.pid !== undefined) setPriority(child.pid, Math.min(getPriority() + niceness[bundle], 19));
  return child;
}
