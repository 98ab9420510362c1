/** Finds a runner again after the server that started it has gone. */
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** A pid is used again, but never with the same start time in one boot. A process that has ended has none. */
export function identityOf(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
    return fields[0] === "Z" ? undefined : `${pid} ${fields[19]} ${boot}`;
  } catch {
    return undefined;
  }
}

/** Each runner leads a group. Its sandboxes have their own, and die with it. */
export function killGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch {
    // The group is empty.
  }
}

/** Gives it `graceMs` to seal its records and exit, as it does when it loses its server, and then kills it. */
export async function outlast(identity: string, graceMs: number): Promise<void> {
  const pid = Number.parseInt(identity, 10);
  async function endsWithin(ms: number): Promise<boolean> {
    for (const end = performance.now() + ms; identityOf(pid) === identity; await sleep(50))
      if (performance.now() > end) return false;
    return true;
  }
  if (await endsWithin(graceMs)) return;
  killGroup(pid);
  await endsWithin(5000);
}
