/** Starts each program or service in the sandbox that the composition chose for it. */

import { messageOf } from "../../sdk/errors.ts";
import type { Channel, Launch, Launcher } from "../channel.ts";
import { createBubblewrap } from "./bubblewrap.ts";
import { type CommandProxy, openProxy, proxyFolder } from "./command/proxy.ts";
import { type CommandOptions, createCommandRunner } from "./command/run.ts";
import { diagnose } from "./diagnose.ts";
import { type IsolateFiles, type IsolateHost, openIsolateHost } from "./isolate-channel.ts";
import { openProcess, type ProcessFiles } from "./process-channel.ts";
import { type Blame, createSessions } from "./session.ts";
import { examineSystem, type Mount } from "./view.ts";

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

export interface LauncherOptions extends ProcessFiles {
  bwrap: string;
  cgroups: boolean;
  /** The user's folders, which no sandbox sees unless it is given them. */
  hidden: readonly string[];
  commands: Pick<CommandOptions, "toolchains" | "env" | "etc" | "parsers" | "asideFolder">;
  /** Opens the channel of a program that is the front itself. */
  openFront(onReadable: () => void): Channel;
  /** Gives the module that a command's proxy runs. It is read only when a command needs it. */
  proxy(): Pick<GuestSpec, "code" | "settings">;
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

/** Throws, with the cause and the cure, if the host is seen at once to be unfit. */
export async function createLauncher(options: LauncherOptions): Promise<Launcher> {
  const { bwrap, warm } = options;
  const creating = createBubblewrap(bwrap, options.cgroups);
  const system = examineSystem(options.hidden);
  const bubblewrap = await creating.catch((error) =>
    Promise.reject(new Error(diagnose(messageOf(error), bwrap))),
  );

  // Once one sandbox has started, a failure is that sandbox's own. Until then the host is to blame.
  let anyStarted = false;
  const blame: Blame = (started, output) => {
    anyStarted ||= started;
    return anyStarted ? undefined : diagnose(output, bwrap);
  };
  const openSession = createSessions(bubblewrap, system, blame);
  const proxies = new Map<string, CommandProxy>();
  const proxyOf = (call: string) => proxies.get(call);
  const commands = createCommandRunner({ ...options.commands, bubblewrap, system, blame, proxyOf, warm });
  const hosts = new Map<string, IsolateHost>();

  function hostOf(family: string): IsolateHost {
    const existing = hosts.get(family);
    if (existing) return existing;
    if (!options.isolates) throw new Error("isolated-vm is not installed: run nucleus setup isolates");
    const host = openIsolateHost(openSession, options.isolates, () => {
      if (hosts.get(family) === host) hosts.delete(family);
    });
    hosts.set(family, host);
    return host;
  }

  function open(guest: GuestSpec, { role, isolation, family, onReadable }: Launch): Channel {
    if (isolation === "front") return options.openFront(onReadable);
    if (isolation === "process") return openProcess(openSession, options, guest, onReadable);
    if (role === "service") return hostOf(family).add(guest, undefined, onReadable);
    const limits = { cpuMs: isolateProgramCpuMs, ...guest.limits };
    return hostOf(family).add({ ...guest, limits }, options.unreadBytes, onReadable);
  }

  function launchProxy({ call = "", onReadable }: Launch): ReturnType<Launcher["launch"]> {
    const { code, settings } = options.proxy();
    const proxy = openProxy(options, code, onReadable);
    proxies.set(call, proxy);
    function close(): void {
      proxies.delete(call);
      proxy.channel.close();
    }
    return { channel: { ...proxy.channel, close }, settings, folders: { own: proxyFolder } };
  }

  return {
    launch(launch) {
      if (launch.isolation === "command") return launchProxy(launch);
      const guest = options.guests[launch.role].get(launch.name);
      if (!guest) throw new Error(`there is no ${launch.role} named ${launch.name}`);
      const { settings, folders, limits } = guest;
      const opened = open(guest, launch);
      const channel =
        limits.timeMs === undefined ? opened : withDeadline(opened, limits.timeMs, launch.onReadable);
      return { channel, settings, folders };
    },
    expectFamily: (family) => void hostOf(family),
    endFamily(family) {
      hosts.get(family)?.close();
      hosts.delete(family);
    },
    runCommand: commands.run,
    close() {
      commands.close();
      return bubblewrap.close();
    },
  };
}
