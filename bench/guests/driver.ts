/** Our side of each row. It runs in a sandbox, and times its own calls. */
import { type CommandResult, defineProgram, type Handle, type ProgramContext } from "nucleus-runtime/sdk";
import { fileText, mustBe, repeat, time, type Workload } from "../timing.ts";

export type Task =
  | { kind: "read" | "echo" | "spawn"; workload: Workload }
  | { kind: "depth"; workload: Workload; depth: number; capabilities: number }
  | { kind: "stats"; count: number }
  | { kind: "workers" | "calls"; steps: number[] };

type Context = ProgramContext<Task, "work" | "kernel">;

const perHolder = 1000;
const read = async (work: Handle) => mustBe((await work.call("read", "file.txt")).text, fileText);

/** Stands still while the benchmark reads the memory of every process. */
async function pause(work: Handle, step: number): Promise<void> {
  await work.call("create", `reached-${step}`, { text: "" });
  while (!(await work.call("stat", `measured-${step}`).catch(() => false))) {
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}

async function holdCapabilities({ spawn, handles: { work } }: Context, count: number): Promise<void> {
  for (let made = 0; made < count; ) {
    const holder = await spawn("worker", { args: "idle" });
    for (const until = Math.min(count, made + perHolder); made < until; ) {
      const names = Array.from({ length: Math.min(50, until - made) }, () => `h${made++}`);
      await holder.grant(Object.fromEntries(names.map((name) => [name, work])));
    }
  }
}

async function atDepth(context: Context, task: Extract<Task, { kind: "depth" }>): Promise<number> {
  const { work, kernel } = context.handles;
  await holdCapabilities(context, task.capabilities);
  if (task.depth === 0) return time(task.workload, () => read(work));
  const depth = task.depth - 1;
  const grants = { work: { from: work, delegate: depth }, kernel: { from: kernel, delegate: depth } };
  return (await context.spawn("driver", { args: { ...task, depth, capabilities: 0 }, grants })).wait();
}

async function keepWorkers({ spawn, serve, handles: { work } }: Context, steps: number[]): Promise<void> {
  let arrived = () => {};
  const gate = await serve("gate", { targets: "name", ops: { arrive: { run: () => arrived() } } });
  let live = 0;
  for (const step of steps) {
    for (; live < step; live++) {
      const waiting = Promise.withResolvers<void>();
      arrived = waiting.resolve;
      await spawn("worker", { args: "idle", grants: { gate } });
      await waiting.promise;
    }
    await pause(work, step);
  }
}

export default defineProgram(async (context: Context) => {
  const { args: task, handles, spawn } = context;
  const { work, kernel } = handles;
  switch (task.kind) {
    case "read":
      return time(task.workload, () => read(work));
    case "echo":
      return time(task.workload, async () => {
        const { stdout } = await kernel.call<CommandResult>(
          "exec",
          "echo",
          { args: ["hi"] },
          { lend: { work } },
        );
        mustBe(stdout, "hi\n");
      });
    case "spawn":
      return time(task.workload, async () =>
        mustBe(await (await spawn("worker", { grants: { work } })).wait(), fileText),
      );
    case "depth":
      return atDepth(context, task);
    case "workers":
      return keepWorkers(context, task.steps);
    case "stats":
      return repeat(task.count, 64, () => work.call("stat", "file.txt"));
    case "calls":
      for (const [index, step] of task.steps.entries()) {
        await repeat(step - (task.steps[index - 1] ?? 0), 64, () => work.call("stat", "file.txt"));
        await pause(work, step);
      }
  }
});
