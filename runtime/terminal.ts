/** Job control must not stop the kernel: its sandboxes would run on, with no timer or watchdog over them. */
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

function inBackground(): boolean {
  const [, , group, , , foreground] = readFileSync("/proc/self/stat", "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  return Number(foreground) > 0 && foreground !== group;
}

/** A background job is stopped as soon as it reads the terminal, so wait for this before the first read. */
export async function terminalIsOurs(): Promise<void> {
  while (process.stdin.isTTY && inBackground()) await sleep(200, undefined, { ref: false });
}
