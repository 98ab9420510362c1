/** A project, a scripted model and the built command, with what each step of a job costs. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { inPackage } from "../../runtime/places.ts";
import { type Reply, startScriptedModel, type WireBody } from "../../scripts/scripted-model.ts";
import { quoted } from "../../sdk/quote.ts";
import { cpuSecondsOf, memoryOf, sum, treeOf } from "../memory.ts";

export interface Cost {
  step: string;
  seconds: number;
  /** These two are of all the command's processes, by samples, so they miss the briefest. */
  cpuSeconds: number;
  peakMb: number;
}

export type Stage = Awaited<ReturnType<typeof openStage>>;
export type Started = ReturnType<Stage["start"]>;
export type Random = () => number;

/** No command outlasts this, whatever has gone wrong. */
const timeout = 1_800_000;
const sampleMs = 100;

export const call = (name: string, args: object = {}) => ({ calls: [{ name, args }] });
export const lastIn = ({ messages }: WireBody): string => String(messages.at(-1)?.content);

export async function openStage(label: string) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "nucleus-size-")));
  const project = join(folder, "project");
  mkdirSync(project);
  let script = (_: WireBody): Reply | Promise<Reply> => "Done.";
  const model = await startScriptedModel((body) => {
    // The server would keep every request, and they are most of a long job's memory.
    model.requests.length = 0;
    return script(body);
  });
  const env = {
    ...{ ...process.env, NO_COLOR: "1", NUCLEUS_API_KEY: "", SHELL: "/bin/sh", TERM: "xterm" },
    ...{ XDG_STATE_HOME: join(folder, "state"), XDG_CONFIG_HOME: join(folder, "config") },
  };
  const running = new Set<number>();
  const cpu = new Map<number, number>();
  const costs: Cost[] = [];

  function launch(command: string, args: string[]) {
    const child = spawn(command, args, { cwd: project, env, timeout, killSignal: "SIGKILL" });
    const pid = Number(child.pid);
    running.add(pid);
    child.on("exit", () => running.delete(pid));
    const news = new EventEmitter();
    const output = { stdout: "", stderr: "" };
    let unread = "";
    for (const name of ["stdout", "stderr"] as const)
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
        unread += text;
        news.emit("change");
      });
    let isOver = false;
    const ended = once(child, "close").then(([status]) => {
      isOver = true;
      news.emit("change");
      return { status, ...output };
    });

    /** Gives all that was printed since the last wait, up to `text`. */
    async function until(text: string): Promise<string> {
      while (!unread.includes(text)) {
        assert(!isOver, `it ended without saying "${text}": ${unread.slice(-2000)}`);
        await once(news, "change");
      }
      const passed = unread.slice(0, unread.indexOf(text) + text.length);
      unread = unread.slice(passed.length);
      return stripVTControlCharacters(passed).replaceAll("\r", "");
    }
    function enter(line: string, awaited = "tokens: "): Promise<string> {
      child.stdin.write(`${line}\r`);
      return until(awaited);
    }
    return { child, pid, ended, until, enter };
  }

  const start = (...args: string[]) => launch(inPackage("nucleus"), args);
  return {
    ...{ folder, project, costs, start },
    state: join(folder, "state/nucleus"),
    flags: ["--base-url", model.url, "--model", "scripted"],
    play(next: typeof script): void {
      script = next;
    },
    /** Under `script`, from util-linux. */
    atTerminal: (...args: string[]) =>
      launch("script", [
        "-qec",
        `exec ${[inPackage("nucleus"), ...args].map(quoted).join(" ")}`,
        "/dev/null",
      ]),
    /** Gives what it printed. */
    async succeed(...args: string[]) {
      const { status, stdout, stderr } = await start(...args).ended;
      assert.equal(status, 0, `nucleus ${args.join(" ")}: ${stderr.slice(-2000)}${stdout.slice(-2000)}`);
      return { stdout, stderr };
    },
    async measure<Result>(step: string, work: () => Promise<Result>): Promise<Result> {
      let peakMb = 0;
      function sample(): number {
        const pids = [...running].flatMap(treeOf);
        peakMb = Math.max(peakMb, sum(pids.map(memoryOf)));
        for (const pid of pids) cpu.set(pid, Math.max(cpu.get(pid) ?? 0, cpuSecondsOf(pid, false)));
        return sum([...cpu.values()]);
      }
      using _ = setInterval(sample, sampleMs);
      const [cpuBefore, began] = [sample(), performance.now()];
      const result = await work();
      const cost = { step, seconds: (performance.now() - began) / 1000, cpuSeconds: sample() - cpuBefore };
      costs.push({ ...cost, peakMb });
      console.error(
        `${label}, ${step}: ${cost.seconds.toFixed(2)} s, ${cost.cpuSeconds.toFixed(2)} s of CPU, ${peakMb.toFixed(0)} MB`,
      );
      return result;
    },
    async [Symbol.asyncDispose]() {
      for (const pid of running) process.kill(pid, "SIGKILL");
      await model.close();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
