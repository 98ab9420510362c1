/** Runs Node in a bubblewrap sandbox whose one channel is a socket at descriptor 3. */
import type { Buffer } from "node:buffer";
import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync, readdirSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { findCgroups } from "./cgroups.ts";
import { type Mount, mountArguments, networkView, pin, systemView } from "./mounts.ts";
import { buildSeccompFilter } from "./seccomp.ts";
import { childrenOf, watch } from "./watchdog.ts";

export interface SandboxSpec {
  nodeArguments: string[];
  mounts: Mount[];
  network?: boolean;
  memoryMb: number;
  tasks: number;
  /** Options for prlimit, beyond those that every sandbox has. */
  rlimits: string[];
}

export interface Exit {
  /** A signal shows as 128 plus its number. */
  status: number;
  exceeded?: "memory" | "tasks";
}

export interface Sandbox {
  socket: Socket;
  stdout: Socket;
  stderr: Socket;
  raiseMemory(megabytes: number): void;
  kill(): void;
  /** Settles when nothing of the sandbox is left. */
  exit: Promise<Exit>;
}

export interface HostOptions {
  bwrap: string;
  hidden: readonly string[];
  cgroups: boolean;
}

const [argumentsAt, filterAt, firstMountAt] = [4, 5, 6];
const closeOnExec = 0o2000000;

const isolation = [
  ...["--unshare-all", "--unshare-user", "--disable-userns", "--uid", "65534", "--gid", "65534"],
  ...["--cap-drop", "ALL", "--seccomp", String(filterAt), "--new-session", "--die-with-parent"],
  ...["--clearenv", "--hostname", "nucleus", "--chdir", "/tmp"],
];

/** Joins the cgroups that are named before `--`, and becomes the command after it. */
const joinCgroups = 'while [ "$1" != -- ]; do echo 0 >"$1" || exit; shift; done; shift; exec "$@"';

/** Root's sandbox owns the host's device nodes, and could chmod /dev/null, unless they are bound read-only. */
const protectDevices = [
  "unshare",
  "-rm",
  "/bin/sh",
  "-c",
  'mount -o remount,bind,ro /dev && exec "$@"',
  "sh",
];

/** Descriptors that this process inherited without close-on-exec, which would pass into every sandbox. */
function inheritedDescriptors(): number[] {
  return readdirSync("/proc/self/fdinfo")
    .map(Number)
    .filter((descriptor) => {
      try {
        const flags = /^flags:\s+(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${descriptor}`, "latin1"))?.[1];
        return descriptor > 2 && (Number.parseInt(flags ?? "0", 8) & closeOnExec) === 0;
      } catch {
        return false; // It has been closed since, as the listing's own has.
      }
    });
}

function killSandbox({ pid, exitCode, signalCode }: ChildProcess, running: boolean): void {
  if (pid === undefined || exitCode !== null || signalCode !== null) return;
  // Killing the sandbox's init lets bubblewrap reap it. Before there is one, the whole group must go.
  const [init] = running ? childrenOf(pid) : [];
  try {
    process.kill(init ?? -pid, "SIGKILL");
  } catch {
    // It ended by itself first.
  }
}

/** Looks at the host once. The function that it gives throws if a sandbox cannot even be started. */
export function createBubblewrap({ bwrap, hidden, cgroups }: HostOptions) {
  const view = systemView(hidden);
  const filter: Buffer = buildSeccompFilter(process.arch);
  const makeCgroup = cgroups ? findCgroups() : undefined;
  const inherited = inheritedDescriptors();
  const wrapper = process.geteuid?.() === 0 ? protectDevices : [];

  function start(spec: SandboxSpec, entrances: string[]): ChildProcess {
    const pinned: number[] = [];
    const nothing = openSync("/dev/null", "r");
    try {
      for (const mount of spec.mounts) pinned.push(pin(mount));
      const stdio: ("pipe" | "ignore" | number)[] = [
        "ignore",
        "pipe",
        "pipe",
        "pipe",
        "pipe",
        "pipe",
        ...pinned,
      ];
      // "ignore" leaves an inherited descriptor open, so each is overwritten.
      while (stdio.length <= Math.max(...inherited))
        stdio.push(inherited.includes(stdio.length) ? nothing : "ignore");

      const rlimits = ["--core=0", "--nofile=1024", `--nproc=${spec.tasks}`, ...spec.rlimits];
      const inside = ["prlimit", ...rlimits, "--", process.execPath, ...spec.nodeArguments];
      // Options go through a pipe, because the guest can read bubblewrap's command line.
      const command = [...wrapper, bwrap, "--args", String(argumentsAt), "--", ...inside];
      const options = [
        ...isolation,
        ...view.first,
        ...(spec.network ? networkView() : []),
        ...spec.mounts.flatMap((mount, index) => mountArguments(mount, firstMountAt + index)),
        ...view.last,
      ];
      // Detached, so that Ctrl-C reaches the kernel alone.
      const child = spawn("/bin/sh", ["-c", joinCgroups, "sh", ...entrances, "--", ...command], {
        stdio,
        env: {},
        cwd: "/",
        detached: true,
      });
      child.on("error", () => {});
      if (child.pid === undefined) throw new Error("the host has no process or descriptor to spare");

      const pipes = child.stdio as unknown as (Socket | null)[];
      // A broken pipe means that the sandbox has ended, which its exit reports.
      for (const pipe of pipes) pipe?.on("error", () => {});
      pipes[argumentsAt]?.end(`${options.join("\0")}\0`).resume();
      pipes[filterAt]?.end(filter).resume();
      return child;
    } finally {
      for (const descriptor of [nothing, ...pinned]) closeSync(descriptor);
    }
  }

  function launch(spec: SandboxSpec): Sandbox {
    const limits = { memoryMb: spec.memoryMb, tasks: spec.tasks };
    const cgroup = makeCgroup?.(spec.memoryMb, spec.tasks);
    let child: ChildProcess;
    try {
      child = start(spec, cgroup?.entrances ?? []);
    } catch (error) {
      void cgroup?.remove();
      throw error;
    }

    const [, stdout, stderr, socket] = child.stdio as unknown as [null, Socket, Socket, Socket];
    const kill = () => killSandbox(child, socket.bytesRead > 0);
    let exceeded: Exit["exceeded"];
    const stopWatching =
      cgroup || child.pid === undefined
        ? undefined
        : watch(child.pid, limits, (what) => {
            exceeded ??= what;
            kill();
          });

    const { promise: exit, resolve } = Promise.withResolvers<Exit>();
    child.once("exit", () => {
      stopWatching?.();
      if (cgroup?.ranOutOfMemory()) exceeded = "memory";
    });
    child.once("close", async (status) => {
      await cgroup?.remove();
      resolve({ status: status ?? 137, exceeded });
    });

    function raiseMemory(megabytes: number): void {
      if (megabytes <= limits.memoryMb || child.exitCode !== null || child.signalCode !== null) return;
      limits.memoryMb = megabytes;
      cgroup?.setMemory(megabytes);
    }
    return { socket, stdout, stderr, raiseMemory, kill, exit };
  }

  return { launch, usesCgroups: makeCgroup !== undefined };
}
