/** One batch on 1, 2 and 4 workers, beside the same batch with no Temporal. The model is scripted. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { inPackage } from "../runtime/places.ts";
import { type Reply, startScriptedModel, type WireBody } from "../scripts/scripted-model.ts";
import { startTemporal } from "../scripts/temporal-server.ts";
import { cpuSecondsOf } from "./memory.ts";
import { inFolder, run } from "./sides.ts";
import { fileText, mustBe } from "./timing.ts";

const [samples, replies, meanDelayMs] = [12, 6, 2500];
const limitMs = 900_000;
const nucleus = inPackage("nucleus");

/** Each reply takes 1 to 4 s. A sample's add up to the same, so the ideal time is known. */
function script({ messages }: WireBody): Reply {
  const task = Number(/\d+/.exec(String(messages.find(({ role }) => role === "user")?.content)));
  const turn = messages.filter(({ role }) => role === "assistant").length;
  const delayMs = meanDelayMs + (((task + turn) % replies) - (replies - 1) / 2) * 600;
  if (turn === replies - 1) return { text: "Done.", delayMs };
  const call =
    turn % 2 === 0
      ? { name: "exec", args: { command: "echo turn >> log.txt" } }
      : { name: "read_file", args: { path: "a.txt" } };
  return { calls: [call], delayMs };
}

async function measureIn(folder: string) {
  await using undo = new AsyncDisposableStack();
  const model = await startScriptedModel(script);
  undo.defer(model.close);
  const server = await startTemporal();
  undo.defer(server.stop);
  const env = {
    ...process.env,
    XDG_STATE_HOME: join(folder, "state"),
    XDG_CONFIG_HOME: join(folder, "config"),
  };
  const ofModel = ["--base-url", model.url, "--model", "scripted"];
  const temporal = ["--temporal", server.address];
  mkdirSync(join(folder, "ws"));
  writeFileSync(join(folder, "ws/a.txt"), fileText);
  const check = 'test "$(wc -l <log.txt)" = 3';
  const tasks = Array.from({ length: samples }, (_, id) => ({
    id,
    prompt: `Task ${id}`,
    workspace: "ws",
    check,
  }));
  writeFileSync(join(folder, "tasks.jsonl"), tasks.map((task) => JSON.stringify(task)).join("\n"));

  async function timeBatch(out: string, flags: string[]) {
    console.error(`cluster: ${out}`);
    const began = performance.now();
    const args = ["batch", "tasks.jsonl", "--json", "--out", out, ...ofModel, ...flags];
    const summary = JSON.parse((await run(nucleus, args, { cwd: folder, env, timeout: limitMs })).stdout);
    mustBe(summary.counts.passed, samples);
    return { seconds: (performance.now() - began) / 1000, job: summary.jobs?.[0] };
  }

  async function startWorker(number: number): Promise<void> {
    const flags = ["--quiet", "--concurrency", "1", "--state-dir", `worker-${number}`];
    const child = spawn(nucleus, ["worker", ...temporal, ...ofModel, ...flags], {
      cwd: folder,
      env,
      timeout: limitMs,
    });
    const exited = once(child, "exit");
    undo.defer(async () => void (child.kill() && (await exited)));
    const [line] = await once(createInterface(child.stderr), "line");
    if (!line.includes("is ready")) throw new Error(line);
  }

  const rows = [];
  let started = 0;
  for (const workers of [1, 2, 4]) {
    while (started < workers) await startWorker(++started);
    const before = cpuSecondsOf(server.pid);
    const { seconds, job } = await timeBatch(`workers-${workers}`, temporal);
    const serverCpuMs = ((cpuSecondsOf(server.pid) - before) * 1000) / samples;
    await run(nucleus, ["audit", "verify", job], { env });
    const kibibytes =
      Number.parseInt(execFileSync("du", ["-sb", job], { encoding: "utf8" }), 10) / 1024 / samples;
    rows.push({ workers, seconds, serverCpuMs, kibibytes });
  }
  const embedded = await timeBatch("embedded-4", ["--concurrency", "4"]);
  const alone = rows[0]?.seconds ?? Number.NaN;
  return {
    ...{ samples, modelSeconds: (samples * replies * meanDelayMs) / 1000, embeddedSeconds: embedded.seconds },
    rows: rows.map((row) => ({ ...row, ofLinear: alone / row.workers / row.seconds })),
  };
}

export const measureCluster = () => inFolder(measureIn);

export function clusterTable({ rows, modelSeconds, embeddedSeconds }: Awaited<ReturnType<typeof measureIn>>) {
  return [
    ["Workers", "Time", "The model's own", "Of linear (goal: 90%)", "Server's CPU a sample", "Kept a sample"],
    ...rows.map(({ workers, seconds, ofLinear, serverCpuMs, kibibytes }) => [
      ...[`${workers}`, `${seconds.toFixed(1)} s`, `${modelSeconds / workers} s`],
      ...[`${(ofLinear * 100).toFixed(1)}%`, `${serverCpuMs.toFixed(0)} ms`, `${kibibytes.toFixed(0)} KiB`],
    ]),
    ["embedded, 4 at once", `${embeddedSeconds.toFixed(1)} s`, `${modelSeconds / 4} s`],
  ];
}
