/** Starts one of the server's own child processes. */
import { type ChildProcess, fork } from "node:child_process";
import { getPriority, setPriority } from "node:os";
import { inPackage } from "../places.ts";

/** What it starts inherits this, so that no amount of work keeps the server from answering. */
const niceness = 10;

export function forkChild(bundle: "runner" | "chore", env: NodeJS.ProcessEnv = {}): ChildProcess {
  const child = fork(inPackage(`dist/${bundle}.cjs`), {
    env: { ...process.env, ...env },
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    // Out of the terminal's group, since the server decides how its runs end.
    detached: true,
  });
  if (child.pid !== undefined) setPriority(child.pid, Math.min(getPriority() + niceness, 19));
  return child;
}
