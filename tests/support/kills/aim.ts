/** Kills one process of a running command, at a point that is drawn beforehand. */
import { watch } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { childrenOf } from "../processes.ts";
import { cgroupsOf, cpuTimeOf, kill, sandboxesOf } from "./processes.ts";

export const pick = (list, random) => list[Math.floor(random() * list.length)];

const hasEnded = ({ exitCode, signalCode }) => exitCode !== null || signalCode !== null;

/**
 * A point is a share of the CPU time that the kernel takes when it is left alone, or the moment of a change to one of
 * `folders`, which finds the short stretches in the middle of a write. A victim that is not there yet is waited for.
 * Gives whether it was killed, and how far both clocks had come.
 */
export async function strike(
  child,
  { victim, cpuTime, changes, counts = () => true, folders, random, cgroups },
) {
  const seen = { killed: false, cpuTime: 0, changes: 0 };
  const draws = [random(), random()];
  const isDue = () => seen.cpuTime >= cpuTime || seen.changes >= changes;
  let chosen = victim === "kernel" ? child.pid : undefined;

  function choose() {
    const sandbox = pick(sandboxesOf(child.pid, victim), () => draws[0]);
    // Mostly the program itself, and otherwise any of what surrounds it.
    return sandbox && (draws[1] < 0.5 ? sandbox.at(-1) : pick(sandbox, () => draws[1] * 2 - 1));
  }
  function fire() {
    if (seen.killed || hasEnded(child) || !isDue()) return;
    seen.killed = kill(chosen ?? choose());
    chosen = undefined;
  }

  const watchers = folders.map((folder) =>
    watch(folder, { recursive: true }, (_, name) => {
      if (counts(String(name))) seen.changes++;
      fire();
    }).on("error", () => {}),
  );
  while (!hasEnded(child) && !seen.killed) {
    seen.cpuTime = Math.max(seen.cpuTime, cpuTimeOf(child.pid));
    for (const name of childrenOf(child.pid).flatMap(cgroupsOf)) cgroups.add(name);
    // Looking for it takes longer than a write does.
    if (victim === "files" && changes < Infinity) chosen = choose();
    fire();
    await sleep(2);
  }
  for (const watcher of watchers) watcher.close();
  return seen;
}
