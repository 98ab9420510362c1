/** Checks the host by starting real sandboxes on it. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { findCgroups } from "../kernel/sandbox/cgroups.ts";
import { messageOf } from "../sdk/errors.ts";
import { kernelWarning } from "../services/lean/interface.ts";
import { isFetched } from "./conda.ts";
import { loadComposition } from "./config/load.ts";
import { findShipped, isolatedVmVersion, requireBubblewrap, usesCgroups } from "./host.ts";
import { ownToolchain } from "./lean/toolchain.ts";
import { hasPython, pythonPrefix } from "./math/python.ts";
import { startRun } from "./run.ts";
import { loadSealKey } from "./seal-key.ts";

export interface Finding {
  check: string;
  status: "ok" | "warning" | "failed";
  /** What was found. For anything but `ok`, the cure as well. */
  detail: string;
}

const probes = {
  process: `
    import fs from "node:fs";
    import os from "node:os";
    export default async ({ args }) => {
      const status = fs.readFileSync("/proc/self/status", "utf8");
      const writable = (path) => { try { fs.accessSync(path, fs.constants.W_OK); return true } catch { return false } };
      return {
        "host files are hidden": !fs.existsSync(args.hostFile),
        "there is no network": Object.keys(os.networkInterfaces()).every((name) => name === "lo"),
        "Linux capabilities are dropped": /^CapEff:\\s+0+$/m.test(status),
        "seccomp is on": /^Seccomp:\\s+2$/m.test(status),
        "system folders are read-only": !["/", "/usr", "/dev", "/proc/sys/kernel/hostname"].some(writable),
      };
    };`,
  isolate: `export default async () => ({ "Node is out of reach": typeof process === "undefined" });`,
};

/** Gives the properties that held, and throws if any did not. */
async function probe(isolation: keyof typeof probes): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "nucleus-doctor-"));
  try {
    const file = join(folder, "config.json");
    const programs = { probe: { use: "./probe.mjs", isolation, limits: { timeMs: 20_000 } } };
    writeFileSync(join(folder, "probe.mjs"), probes[isolation]);
    writeFileSync(
      file,
      JSON.stringify({ version: 1, programs, start: [{ program: "probe", args: { hostFile: file } }] }),
    );
    const run = await startRun(await loadComposition(file, { stateDir: join(folder, "state") }));
    const { fault, programs: outcomes } = await run.done;
    if (fault || !outcomes.probe?.ok)
      throw new Error(fault?.reason ?? `the probe failed: ${JSON.stringify(outcomes.probe)}`);

    const properties = Object.entries(z.record(z.string(), z.boolean()).parse(outcomes.probe.value));
    const broken = properties.filter(([, holds]) => !holds).map(([name]) => name);
    if (broken.length > 0)
      throw new Error(`it is not true that ${broken.join(", or that ")}. Reinstall bubblewrap.`);
    return properties.map(([name]) => name).join(", ");
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const forCgroups =
  "For exact limits, start it with: systemd-run --user --scope -p Delegate=yes nucleus ... " +
  "A service may differ from this process: nucleus serve --doctor logs its own.";

function checkLimits(): string {
  const cgroups = usesCgroups() && findCgroups();
  if (cgroups) return `memory and tasks are bound exactly, by cgroups (version ${cgroups.version})`;
  if (!existsSync(`/proc/${process.pid}/task/${process.pid}/children`)) {
    throw new Error(
      "the watchdog cannot see a sandbox's processes. Use a Linux kernel with CONFIG_PROC_CHILDREN.",
    );
  }
  const tasks = process.geteuid?.() === 0 ? "the watchdog alone, as rlimits do not bind root" : "an rlimit";
  return `memory is bound by an rlimit and a watchdog, and tasks by ${tasks}. ${forCgroups}`;
}

function checkRipgrep(): string {
  const found = findShipped("rg");
  if (!found) throw new Error("it is not on the PATH. Install the package ripgrep, 13 or later.");
  return found;
}

function checkLean(): string {
  if (!isFetched("lean")) return "not installed. To check proofs, run: nucleus setup lean";
  const toolchain = ownToolchain();
  const options = { encoding: "utf8", timeout: 60_000 } as const;
  const version = spawnSync(join(toolchain, "bin/lean"), ["--short-version"], options).stdout?.trim();
  if (!version) throw new Error(`Lean does not start. Remove ${toolchain}, and run: nucleus setup lean`);
  const warning = kernelWarning(version);
  if (warning) throw new Error(warning);
  return `Lean ${version} in ${toolchain}`;
}

function checkMath(): string {
  if (!hasPython())
    return "SymPy is not installed. For symbolic and numerical tools, run: nucleus setup math";
  const prefix = pythonPrefix();
  const args = ["-I", "-c", "from importlib.metadata import version; print(version('sympy'))"];
  const version = spawnSync(join(prefix, "bin/python"), args, {
    encoding: "utf8",
    timeout: 60_000,
  }).stdout?.trim();
  if (!version) throw new Error(`Python does not start. Remove ${prefix}, and run: nucleus setup math`);
  return `SymPy ${version} in ${prefix}`;
}

function checkState(stateFolder: string): string {
  loadSealKey(stateFolder);
  return `${stateFolder} holds a private signing key`;
}

const system = () => `Linux ${readFileSync("/proc/sys/kernel/osrelease", "utf8").trim()} on ${process.arch}`;

export async function* examineHost(stateFolder: string): AsyncGenerator<Finding> {
  const checks: [string, () => string | Promise<string>, "warning"?][] = [
    ["node", () => `${process.version} at ${process.execPath}, ${system()}`],
    ["bubblewrap", requireBubblewrap],
    ["sandbox", () => probe("process")],
    ["isolates", async () => `isolated-vm ${isolatedVmVersion}: ${await probe("isolate")}`],
    ["limits", checkLimits],
    ["state", () => checkState(stateFolder)],
    ["ripgrep", checkRipgrep, "warning"],
    ["lean", checkLean, "warning"],
    ["math", checkMath, "warning"],
  ];
  const causes = new Map<string, string>();
  for (const [check, examine, severity] of checks) {
    try {
      yield { check, status: "ok", detail: await examine() };
    } catch (error) {
      const cause = messageOf(error);
      const first = causes.get(cause);
      causes.set(cause, first ?? check);
      yield { check, status: severity ?? "failed", detail: first ? `see "${first}" above` : cause };
    }
  }
}
