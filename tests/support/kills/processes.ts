/** Starts a command so that all its descendants can be told from every other process, even once they are orphans. */
import { randomInt } from "node:crypto";
import { readdirSync } from "node:fs";
import { onTestFinished } from "vitest";
import { childrenOf, descendantsOf, isRunning, readProc } from "../processes.ts";
import { launch } from "../project.ts";

/** The mark is a limit on real-time scheduling. Nothing here uses it, and it passes through every exec and namespace. */
export function createFamily() {
  const mark = randomInt(2 ** 40, 2 ** 41);
  const members = () =>
    readdirSync("/proc").filter(
      (pid) => /^\d+$/.test(pid) && readProc(`${pid}/limits`).includes(` ${mark} `) && isRunning(pid),
    );
  const end = () => members().forEach(kill);
  onTestFinished(end);
  return {
    members,
    end,
    launch: (argv, options) => launch("prlimit", [`--rttime=${mark}`, ...argv], options),
  };
}

/** False if it had ended already. */
export function kill(pid) {
  try {
    return isRunning(pid) && process.kill(Number(pid), "SIGKILL");
  } catch {
    return false;
  }
}

export const commandLineOf = (pid) => readProc(`${pid}/cmdline`).replaceAll("\0", " ");

/** What its main thread has used, in nanoseconds: a clock that the machine's load does not change. */
export const cpuTimeOf = (pid) => Number(readProc(`${pid}/schedstat`).split(" ")[0]);

export const cgroupsOf = (pid) => readProc(`${pid}/cgroup`).match(/nucleus-[0-9a-f]{16}$/gm) ?? [];

function kindOf(child) {
  const line = commandLineOf(child);
  if (line.includes("/dev/fd/4")) return "command";
  if (line.includes("isolate-host.cjs")) return "isolate host";
  if (line.includes("read -r _")) return "helper";
  if (!line.includes("guest.cjs")) return undefined;
  return descendantsOf(child).some((pid) => readProc(`${pid}/mountinfo`).includes(" /mnt/root "))
    ? "files"
    : "guest";
}

/** For each of the kernel's children of that kind, its processes from the outermost inwards. */
export const sandboxesOf = (kernel, kind) =>
  childrenOf(kernel)
    .filter((child) => kindOf(child) === kind)
    .map((child) => [child, ...descendantsOf(child)]);
