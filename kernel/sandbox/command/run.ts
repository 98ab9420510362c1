/** Runs one command in a sandbox of its own. */
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { basename, join } from "node:path";
import { type CommandResult, parserPath } from "../../../sdk/command.ts";
import { failure, failureOf, messageOf, NucleusError, type Outcome } from "../../../sdk/errors.ts";
import { quoted } from "../../../sdk/quote.ts";
import type { CommandRun, RunningCommand } from "../../channel.ts";
import type { Bubblewrap } from "../bubblewrap.ts";
import type { Blame } from "../session.ts";
import type { View } from "../view.ts";
import { warmStart } from "../warm.ts";
import { keepGuard } from "./guards.ts";
import { layOut, type Surroundings } from "./layout.ts";
import { readOutput } from "./output.ts";
import { createPipeMaker } from "./pipes.ts";
import type { CommandProxy } from "./proxy.ts";

export interface CommandOptions extends Surroundings {
  bubblewrap: Bubblewrap;
  /** What every command's environment starts with. */
  env: Record<string, string>;
  /** What commands create where they may not is moved below here. */
  asideFolder: string;
  /** The folder of the scripts that `parserPath` names. */
  parsers: string;
  warm?: string;
  blame: Blame;
  /** The proxy that was launched for a call, if it is still running. */
  proxyOf(call: string): CommandProxy | undefined;
}

/**
 * The shell is the sandbox's init, so its exit ends every other process there. It announces itself, and
 * only then is sent the command: so no command starts unless it is bound to die with the kernel, and the
 * command's environment cannot affect the shell that sets the limits.
 */
const runCommand = "exec 3>&2 2>/dev/null; (exec 2>&3 3>&-; . /dev/fd/4); exit";
const script = `echo >&3; ${runCommand}`;
/** The proxy announces itself in the shell's place, and alone keeps the socket to the kernel. */
const scriptWithProxy = `"$@" </dev/null >/dev/null 4<&- & ${runCommand}`;

const commandText = ({ argv, mergeStderr }: CommandRun["plan"], env: Record<string, string>) =>
  `{ exec 4<&-${mergeStderr ? " 2>&1" : ""}; export ${Object.entries(env)
    .map(([name, value]) => `${name}=${quoted(value)}`)
    .join(" ")}; exec ${argv.map(quoted).join(" ")}; }\n`;

const writerTo = (fd: number) => new Socket({ fd, readable: false, writable: true }).on("error", () => {});

/** A parser that comes with Nucleus is a script. So it needs Node, which commands do not otherwise see. */
function withParser(argv: string[], view: View, { system, parsers, warm }: CommandOptions): string[] {
  const name = basename(argv[0] ?? "", ".cjs");
  if (argv[0] !== parserPath(name)) return argv;
  system.addNode(view);
  const { mounts, flags } = warmStart(warm, "/nucleus");
  for (const mount of [{ source: join(parsers, `${name}.cjs`), at: argv[0] }, ...mounts]) view.mount(mount);
  return [process.execPath, ...flags, ...argv];
}

export function createCommandRunner(options: CommandOptions) {
  const pipes = createPipeMaker();

  function start(run: CommandRun, ends: Awaited<ReturnType<typeof pipes.next>>) {
    const { plan, call, onChunk } = run;
    const { memoryMb, tasks, timeMs, outputBytes } = plan.limits;
    const [stdin, stdout, stderr, text] = ends;
    const movedAside: NonNullable<CommandResult["movedAside"]> = [];
    let stopped: CommandResult["stopped"];
    let kill = () => {};
    function stop(why: typeof stopped): void {
      stopped ??= why;
      kill();
    }

    const [input, commandInput] = [writerTo(stdin.write), writerTo(text.write)];
    const output = readOutput({
      descriptors: { stdout: stdout.read, stderr: stderr.read },
      encoding: plan.stream,
      maxBytes: outputBytes,
      onChunk,
      onTooMuch: () => stop("output"),
    });

    async function supervise(): Promise<Outcome> {
      using afterwards = new DisposableStack();
      afterwards.defer(() => [input, commandInput].map((socket) => socket.destroy()));
      using handedOver = new DisposableStack();
      const stdio: [number, number, number, number] = [stdin.read, stdout.write, stderr.write, text.read];
      for (const descriptor of stdio) handedOver.adopt(descriptor, closeSync);

      const proxy = options.proxyOf(call);
      if (plan.network && !proxy) throw new Error("its proxy has ended");
      const { view, guards, env } = layOut(plan.mounts, plan.cwd, Math.ceil(memoryMb / 2), options, proxy);
      handedOver.defer(view.close);
      view.add("--as-pid-1");
      const argv = plan.mounts.length === 0 ? withParser(plan.argv, view, options) : plan.argv;
      const guard = keepGuard(guards, {
        asideFolder: join(options.asideFolder, call),
        sleep: () => sandbox.sleep(),
        onMoved(path, to) {
          movedAside.push({ path, to });
          run.onMask({ path, movedTo: to });
        },
        onBreach(path, reason) {
          if (stopped !== "mask" || !running) run.onMask({ path, reason });
          stop("mask");
        },
      });
      let running = true;
      afterwards.defer(() => {
        running = false;
        guard.finish();
      });

      const sandbox = options.bubblewrap.launch({
        view,
        script: proxy ? scriptWithProxy : script,
        words: proxy?.words,
        stdio,
        memoryMb,
        tasks,
        limitData: true,
        unixSockets: false,
      });
      handedOver.dispose();
      kill = sandbox.kill;
      let started = false;
      function begin(proxyEnv?: Record<string, string>): void {
        started = true;
        // A mask may have been replaced before it could be watched.
        guard.check();
        if (stopped) return;
        output.start();
        commandInput.end(
          commandText({ ...plan, argv }, { ...options.env, ...env, ...proxyEnv, ...plan.env }),
        );
      }
      if (!proxy) sandbox.socket.once("data", () => begin());
      // Without its text, the shell ends by itself, and what the proxy printed is still read.
      else void proxy.join(sandbox).then((given) => (given && running ? begin(given) : commandInput.end()));
      const timer = timeMs === undefined ? undefined : setTimeout(stop, timeMs, "time");
      const { status, exceeded } = await sandbox.exit;
      clearTimeout(timer);
      afterwards.dispose();
      await output.sent;

      stopped ??= exceeded;
      const printed = output.read();
      const { stderr: complaint } = printed;
      const hostFault = options.blame(started || sandbox.socket.bytesRead > 0, complaint);
      if (!started && !stopped) {
        if (/Can't chdir/.test(complaint))
          return failure("not_found", `its handles show no folder ${plan.cwd}`);
        if (hostFault) run.onHostFault(hostFault);
        return failure(
          "unavailable",
          `its ${proxy ? "sandbox or its proxy" : "sandbox"} did not start: ${complaint.trim() || "it may need higher limits on memory and tasks"}`,
        );
      }
      const value: CommandResult = {
        status: stopped === "time" ? 124 : stopped ? 137 : status,
        stopped,
        ...printed,
        ...(plan.capture === false && { stdout: "", stderr: "", dropped: printed.size }),
        movedAside: movedAside.length > 0 ? movedAside : undefined,
      };
      return { ok: true, value };
    }

    const done = supervise();
    return { done, input, output, cancel: () => stop("time") };
  }

  function run(command: CommandRun): RunningCommand {
    let cancelled = false;
    const starting = pipes.next().then((ends) => {
      if (!cancelled) return start(command, ends);
      for (const { read, write } of ends) for (const descriptor of [read, write]) closeSync(descriptor);
      throw new NucleusError("cancelled", "the command was cancelled");
    });
    let current: Awaited<typeof starting> | undefined;
    const ready = starting.then((started) => {
      current = started;
      return started;
    });
    const whenReady = (action: (started: Awaited<typeof starting>) => void) =>
      current ? action(current) : void ready.then(action, () => {});

    return {
      write: (bytes, taken) =>
        whenReady(({ input }) => (input.writable ? input.write(bytes, taken) : taken())),
      endInput: () => whenReady(({ input }) => input.end()),
      acknowledge: () => current?.output.acknowledge(),
      cancel() {
        cancelled = true;
        whenReady(({ output, cancel }) => {
          output.abandon();
          cancel();
        });
      },
      done: ready
        .then(({ done }) => done)
        .catch((error) =>
          error instanceof NucleusError
            ? failureOf(error)
            : failure("unavailable", `the command did not start: ${messageOf(error)}`),
        ),
    };
  }

  return { run, close: pipes.close };
}
