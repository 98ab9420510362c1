/** Runs one sample of our side, or of a peer's. */
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { fetchFromConda } from "../runtime/conda.ts";
import { findTool, requireBubblewrap } from "../runtime/host.ts";
import { inPackage } from "../runtime/places.ts";
import { files } from "../services/files/interface.ts";
import type { Task } from "./guests/driver.ts";
import { fileText, time, type Workload } from "./timing.ts";

export const run = promisify(execFile);
const timeout = 600_000;
// Loading these would slow the start of a bare Node, and of no sandbox.
delete process.env.NODE_EXTRA_CA_CERTS;

export async function inFolder<Result>(
  use: (folder: string, data: string) => Promise<Result>,
): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), "nucleus-bench-"));
  try {
    mkdirSync(join(folder, "data"));
    writeFileSync(join(folder, "data/file.txt"), fileText);
    return await use(folder, join(folder, "data"));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The built command, with its records, seal and access log all on. */
export function startOurs(folder: string, task: Task) {
  const grants = {
    work: { service: "fs", ops: Object.keys(files.ops), delegate: 8 },
    kernel: { service: "kernel", ops: ["spawn", "exec", "serve"], delegate: 8 },
  };
  const config = {
    version: 1,
    services: { fs: { use: "files", root: "data", accessLog: "access.jsonl" } },
    programs: {
      driver: { use: inPackage("bench/guests/driver.ts") },
      worker: { use: inPackage("bench/guests/worker.ts"), isolation: "isolate" },
    },
    start: [{ program: "driver", args: task, grants }],
  };
  writeFileSync(join(folder, "config.json"), JSON.stringify(config));
  const command = ["run", "--quiet", "--json", "--state-dir", "state", "config.json"];
  return run(inPackage("nucleus"), command, { cwd: folder, timeout, maxBuffer: 1 << 26 });
}

export const timeOurs = (task: Task): Promise<number> =>
  inFolder(async (folder) => JSON.parse((await startOurs(folder, task)).stdout).programs.driver.value);

/** What `measure` gives for the kernel's process at each of the task's steps. */
export const weighOurs = (
  task: Extract<Task, { steps: number[] }>,
  measure: (pid: number) => number,
): Promise<number[]> =>
  inFolder(async (folder, data) => {
    const running = startOurs(folder, task);
    const weights: number[] = [];
    for (const step of task.steps) {
      while (!existsSync(join(data, `reached-${step}`))) await Promise.race([running, sleep(50)]);
      weights.push(measure(Number(running.child.pid)));
      writeFileSync(join(data, `measured-${step}`), "");
    }
    await running;
    return weights;
  });

export function measurePeer<Result>(name: string, task: object): Promise<Result> {
  const tools = [requireBubblewrap(), findTool("rg", process.env.NUCLEUS_RG) ?? "rg"].map((tool) =>
    dirname(tool),
  );
  if (name === "sandbox-runtime" && !findTool("socat")) tools.push(join(fetchFromConda("socat"), "bin"));
  const env = { ...process.env, PATH: [process.env.PATH, ...tools].join(":") };
  const flags = name === "bare-isolates" ? ["--no-node-snapshot"] : [];
  return inFolder(async (_, data) => {
    const command = [...flags, inPackage("bench/peers/main.ts"), name, JSON.stringify({ ...task, data })];
    return JSON.parse((await run(process.execPath, command, { env, timeout })).stdout);
  });
}

/** Through `./nucleus`, as the README has it, so the script's own checks are counted. */
export const timeSlice = (workload: Workload): Promise<number> =>
  inFolder(async (cwd) => {
    const nucleus = (...args: string[]) => run(inPackage("nucleus"), args, { cwd, timeout });
    await nucleus("init", "--example", "slice", "slice");
    return time(workload, () => nucleus("run", "--state-dir", "state", "slice/config.json"));
  });

export const timeBareNode = (workload: Workload): Promise<number> =>
  time(workload, () => run(process.execPath, ["-e", "0"]));
