/** Starts each program or service in the sandbox that the composition chose for it. */
import type { Channel, Launch, Launcher } from "../channel.ts";
import { createBubblewrap, type HostOptions } from "./bubblewrap.ts";
import { type IsolateFiles, type IsolateHost, openIsolateHost } from "./isolate-channel.ts";
import type { Mount } from "./mounts.ts";
import { openProcess } from "./process-channel.ts";
import { createSessions } from "./session.ts";

/** All that the composition gives one program or service. */
export interface GuestSpec {
  code: string;
  settings?: unknown;
  limits: { memoryMb?: number; tasks?: number; cpuMs?: number; timeMs?: number };
  mounts: Mount[];
  /** Where the guest finds its mounts, by name. */
  folders: Record<string, string>;
  network?: boolean;
  env?: Record<string, string>;
}

export interface LauncherOptions extends HostOptions {
  /** The stub that a sandboxed process starts with. */
  stub: string;
  isolates?: IsolateFiles;
  unreadBytes: number;
  guests: Record<Launch["role"], ReadonlyMap<string, GuestSpec>>;
}

const isolateProgramCpuMs = 10_000;

function withDeadline(channel: Channel, timeMs: number, onReadable: () => void): Channel {
  let late = false;
  const timer = setTimeout(() => {
    late = true;
    onReadable();
  }, timeMs);
  return {
    ...channel,
    take: () => (late ? { reason: `it ran for longer than its limit of ${timeMs} ms` } : channel.take()),
    close() {
      clearTimeout(timer);
      channel.close();
    },
  };
}

export function createLauncher(options: LauncherOptions): Launcher {
  const sessions = createSessions(createBubblewrap(options).launch, options.bwrap);
  const hosts = new Map<string, IsolateHost>();

  function hostOf(family: string): IsolateHost {
    const existing = hosts.get(family);
    if (existing) return existing;
    if (!options.isolates) throw new Error("isolated-vm is not installed: run nucleus setup isolates");
    const host = openIsolateHost(sessions.open, options.isolates, () => {
      if (hosts.get(family) === host) hosts.delete(family);
    });
    hosts.set(family, host);
    return host;
  }

  function open(guest: GuestSpec, { role, isolation, family, onReadable }: Launch): Channel {
    if (isolation === "process") return openProcess(sessions.open, options.stub, guest, onReadable);
    if (role === "service") return hostOf(family).add(guest, undefined, onReadable);
    const limits = { cpuMs: isolateProgramCpuMs, ...guest.limits };
    return hostOf(family).add({ ...guest, limits }, options.unreadBytes, onReadable);
  }

  return {
    launch(launch) {
      const guest = options.guests[launch.role].get(launch.name);
      if (!guest) throw new Error(`there is no ${launch.role} named ${launch.name}`);
      const { settings, folders, limits } = guest;
      const opened = open(guest, launch);
      const channel =
        limits.timeMs === undefined ? opened : withDeadline(opened, limits.timeMs, launch.onReadable);
      return { channel, settings, folders };
    },
    endFamily(family) {
      hosts.get(family)?.close();
      hosts.delete(family);
    },
    drained: sessions.drained,
  };
}
