/** Starts a bubblewrap sandbox, holds it to its limits, and ends it. Descriptor 3 is a socket to the kernel. */
import { type ChildProcess, spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { ifPossible } from "../../sdk/errors.ts";
import { findCgroups } from "./cgroups.ts";
import { protectDevices } from "./devices.ts";
import { buildSeccompFilter } from "./seccomp.ts";
import { firstViewDescriptor, type View } from "./view.ts";
import { childrenOf, type Excess, excessOf, sleepOf } from "./watchdog.ts";

type Stdio = "pipe" | "ignore" | number;

interface SandboxSpec {
  /** It is closed once the sandbox has it. */
  view: View;
  /** What `/bin/sh` runs inside, once the limits are set, and its arguments. */
  script: string;
  words?: string[];
  /** Descriptors 0, 1, 2 and 4. */
  stdio: [Stdio, Stdio, Stdio, Stdio];
  memoryMb: number;
  tasks: number;
  /** False where much more is mapped than used, so that no data rlimit fits. */
  limitData: boolean;
  /** A socket in a mounted folder would lead to whatever listens on the host. */
  unixSockets: boolean;
}

export interface Exit {
  /** A signal shows as 128 plus its number. */
  status: number;
  exceeded?: Excess;
}

export interface Sandbox {
  socket: Socket;
  /** Those of its output streams that were asked for as "pipe". */
  output: Socket[];
  raiseMemory(megabytes: number): void;
  kill(): void;
  /** See `sleepOf`. */
  sleep(): string | undefined;
  /** Settles when nothing of the sandbox is left. */
  exit: Promise<Exit>;
}

const [argumentsAt, filterAt] = [firstViewDescriptor - 2, firstViewDescriptor - 1];
const closeOnExec = 0o2000000;
const watchPeriodMs = 100;
/** Address space that Node maps as data before it runs anything. */
const spareDataMb = 600;

const isolation = [
  ...["--unshare-all", "--unshare-user", "--disable-userns", "--uid", "65534", "--gid", "65534"],
  ...["--cap-drop", "ALL", "--seccomp", String(filterAt), "--new-session", "--die-with-parent"],
  ...["--clearenv", "--hostname", "nucleus"],
];

/** Joins the cgroups that are named before `--`, and becomes the command after it. */
const joinCgroups = 'while [ "$1" != -- ]; do echo 0 >"$1" || exit; shift; done; shift; exec "$@"';

/** Descriptors that this process inherited without close-on-exec, which would pass into every sandbox. */
function inheritedDescriptors(): number[] {
  const leaks = (descriptor: number) => {
    try {
      const flags = /^flags:\s+(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${descriptor}`, "latin1"))?.[1];
      return descriptor > 2 && (Number.parseInt(flags ?? "0", 8) & closeOnExec) === 0;
    } catch {
      return false; // It has been closed since, as the listing's own has.
    }
  };
  return readdirSync("/proc/self/fdinfo").map(Number).filter(leaks);
}

/** A limit that the host already holds lower cannot be set, and need not be. */
function rlimits({ tasks, memoryMb, limitData }: SandboxSpec, hasCgroup: boolean): string {
  // A few tasks to spare, so that the watchdog sees the limit passed. Bash calls it -u, and dash -p.
  const settings = ["ulimit -c 0", "ulimit -n 8192", `ulimit -u ${tasks + 8} || ulimit -p ${tasks + 8}`];
  if (limitData && !hasCgroup) settings.push(`ulimit -d ${(memoryMb + spareDataMb) * 1024}`);
  return `{ ${settings.join("; ")}; } 2>/dev/null`;
}

const hasEnded = ({ exitCode, signalCode }: ChildProcess) => exitCode !== null || signalCode !== null;

/** It may have ended by itself first. */
const killOutright = (pid: number) => ifPossible(() => process.kill(pid, "SIGKILL"));

function killSandbox(child: ChildProcess, pid: number, running: boolean): void {
  if (hasEnded(child)) return;
  // Killing the sandbox's init lets bubblewrap reap it. Before there is one, the whole group must go.
  const [init] = running ? childrenOf(pid) : [];
  killOutright(init ?? -pid);
}

export type Bubblewrap = Awaited<ReturnType<typeof createBubblewrap>>;

/** Looks at the host once. */
export async function createBubblewrap(bwrap: string, useCgroups: boolean) {
  const protecting = protectDevices();
  protecting.catch(() => {});
  const filters = [false, true].map((unixSockets) => buildSeccompFilter(process.arch, unixSockets));
  const makeCgroup = useCgroups ? findCgroups() : undefined;
  const inherited = inheritedDescriptors();
  const doorway = await protecting;
  const live = new Set<Promise<unknown>>();

  function start(spec: SandboxSpec, entrances: string[]): ChildProcess {
    const [stdin, stdout, stderr, extra] = spec.stdio;
    const stdio: Stdio[] = [stdin, stdout, stderr, "pipe", extra, "pipe", "pipe", ...spec.view.descriptors];
    // "ignore" leaves an inherited descriptor open, so each is overwritten with a dead socket. The host's
    // /dev/null would not do, here or as standard input: root's sandbox could change its mode.
    const covered = inherited.filter((descriptor) => (stdio[descriptor] ?? "ignore") === "ignore");
    for (const descriptor of covered) stdio[descriptor] = "pipe";

    const inside = ["/bin/sh", "-c", `${rlimits(spec, entrances.length > 0)}; ${spec.script}`, "nucleus"];
    // Options go through a pipe, because the guest can read bubblewrap's command line.
    const command = [
      ...doorway.prefix,
      bwrap,
      "--args",
      String(argumentsAt),
      "--",
      ...inside,
      ...(spec.words ?? []),
    ];
    // Detached, so that Ctrl-C reaches the kernel alone.
    const child = spawn("/bin/sh", ["-c", joinCgroups, "sh", ...entrances, "--", ...command], {
      stdio: Array.from(stdio, (entry) => entry ?? "ignore"),
      env: {},
      cwd: "/",
      detached: true,
    }).on("error", () => {});
    if (child.pid === undefined) throw new Error("the host has no process or descriptor to spare");

    const pipes = child.stdio as unknown as (Socket | null)[];
    // A broken pipe means that the sandbox has ended, which its exit reports.
    for (const pipe of pipes) pipe?.on("error", () => {});
    for (const descriptor of [0, ...covered]) pipes[descriptor]?.destroy();
    pipes[argumentsAt]?.end(`${[...isolation, ...spec.view.options()].join("\0")}\0`).resume();
    pipes[filterAt]?.end(filters[Number(spec.unixSockets)] ?? "").resume();
    return child;
  }

  /** Throws if the sandbox cannot even be started. */
  function launch(spec: SandboxSpec): Sandbox {
    const limits = { memoryMb: spec.memoryMb, tasks: spec.tasks };
    const cgroup = makeCgroup?.(spec.memoryMb, spec.tasks);
    let child: ChildProcess;
    try {
      child = start(spec, cgroup?.entrances ?? []);
    } catch (error) {
      void cgroup?.remove();
      throw error;
    } finally {
      spec.view.close();
    }

    const pid = Number(child.pid);
    const [, stdout, stderr, socket] = child.stdio as unknown as [null, Socket | null, Socket | null, Socket];
    const kill = () => killSandbox(child, pid, socket.bytesRead > 0);
    let exceeded: Excess | undefined;
    const watch = setInterval(() => {
      exceeded ??= cgroup ? cgroup.excess() : excessOf(pid, limits);
      if (exceeded) kill();
    }, watchPeriodMs);
    child.once("exit", (_, signal) => {
      clearInterval(watch);
      if (!signal) return;
      // Killed early, bubblewrap leaves a child that is not yet bound to die with it. That is either still in its
      // group, where it may wait forever, or ends when it finds the socket closed.
      killOutright(-pid);
      socket.destroy();
    });

    const { promise: exit, resolve } = Promise.withResolvers<Exit>();
    child.once("close", (status) =>
      resolve({ status: status ?? 137, exceeded: exceeded ?? cgroup?.excess() }),
    );
    const tidied: Promise<unknown> = exit.then(() => cgroup?.remove()).then(() => live.delete(tidied));
    live.add(tidied);

    function raiseMemory(megabytes: number): void {
      if (megabytes <= limits.memoryMb || hasEnded(child)) return;
      limits.memoryMb = megabytes;
      cgroup?.setMemory(megabytes);
    }
    const output = [stdout, stderr].filter((stream) => stream !== null);
    return { socket, output, raiseMemory, kill, exit, sleep: () => sleepOf(pid) };
  }

  return {
    launch,
    /** Settles when every sandbox is gone. No more can be started. */
    async close(): Promise<void> {
      await Promise.all(live);
      doorway.close();
    },
  };
}
