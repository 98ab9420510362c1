/** Finds the programs and files that sandboxes are made of. */
import { accessSync, constants, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import type { ProxySettings } from "../agents/proxy/interface.ts";
import type { Launcher } from "../kernel/channel.ts";
import type { Policy } from "../kernel/core/policy.ts";
import { createLauncher, type LauncherOptions } from "../kernel/sandbox/launcher.ts";
import { startedFrom } from "../kernel/sandbox/warm.ts";
import manifest from "../package.json" with { type: "json" };
import type { BuiltinService } from "../sdk/builtin.ts";
import { messageOf } from "../sdk/errors.ts";
import { SetupError } from "./errors.ts";
import { type FrontProgram, openFront } from "./front.ts";
import { cacheFolder, inPackage, realPath } from "./places.ts";

export const isolatedVmVersion = manifest.optionalDependencies["isolated-vm"];

/** Where `nucleus setup isolates` puts the package, when npm left it out. */
export const isolatedVmFolder = (): string => join(cacheFolder(), `isolated-vm-${isolatedVmVersion}`);

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The real path of a tool. A relative entry of PATH is skipped, since a project could supply it. */
export function findTool(name: string, chosen?: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const found = (chosen ? [resolve(chosen)] : folders.map((folder) => join(folder, name))).find(isExecutable);
  return found && realPath(found);
}

/** A program that imports the library has not been through the `nucleus` script, which names what it fetched. */
function fetchedTool(name: string): string | undefined {
  const prefixes = existsSync(cacheFolder()) ? readdirSync(cacheFolder()) : [];
  return prefixes
    .filter((prefix) => prefix.startsWith("tools-") && existsSync(join(cacheFolder(), prefix, ".complete")))
    .map((prefix) => join(cacheFolder(), prefix, "bin", name))
    .find(isExecutable);
}

export type ShippedProgram = NonNullable<BuiltinService["programs"]>[number];

export function findShipped(name: ShippedProgram): string | undefined {
  if (name === "rg") return findTool(name, process.env.NUCLEUS_RG ?? fetchedTool(name));
  try {
    const cli = createRequire(inPackage("/")).resolve("@ast-grep/cli/package.json");
    const build = createRequire(cli).resolve(`@ast-grep/cli-linux-${process.arch}-gnu/package.json`);
    return findTool(name, join(dirname(build), name));
  } catch {
    return findTool(name);
  }
}

export function requireBubblewrap(): string {
  const chosen = process.env.NUCLEUS_BWRAP;
  const bwrap = findTool("bwrap", chosen ?? fetchedTool("bwrap"));
  if (bwrap) return bwrap;
  if (chosen)
    throw new SetupError(`NUCLEUS_BWRAP names ${chosen}, which is not a program. Correct or unset it.`);
  throw new SetupError(
    "bubblewrap (bwrap) is not on the PATH. Install the package bubblewrap, 0.10 or later.",
  );
}

/** The compiled isolated-vm for this Node. It is only located here, and is loaded inside a sandbox. */
export function findIsolateAddon(): string | undefined {
  for (const folder of [inPackage(""), isolatedVmFolder()]) {
    try {
      const found = createRequire(join(folder, "/")).resolve("isolated-vm/package.json");
      const load = createRequire(found);
      // A project may have an older release of its own further up, and those have a known escape.
      if (load(found).version === isolatedVmVersion)
        return realPath(load("node-gyp-build").path(dirname(found)));
    } catch {
      // Not here, or not built for this Node.
    }
  }
  return undefined;
}

export const usesCgroups = (): boolean => process.env.NUCLEUS_CGROUPS !== "off";

/** Only its certificates, since such a file may hold a key too. Like Node, it passes over one that cannot be read. */
function extraAuthorities(): string[] {
  try {
    const text = readFileSync(process.env.NODE_EXTRA_CA_CERTS ?? "", "latin1");
    return text.match(/-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----/g) ?? [];
  } catch {
    return [];
  }
}

/** That this process started from the host's half of it shows that it was made for this Node. */
function warmFolder(): string | undefined {
  const own = startedFrom();
  const made = own && dirname(realPath(own));
  return made && dirname(made) === realPath(inPackage("node_modules/.nucleus-warm"))
    ? join(made, "guest")
    : undefined;
}

const proxyModule = () => ({
  code: readFileSync(inPackage("dist/agents/proxy.js"), "utf8"),
  settings: { authorities: extraAuthorities() } satisfies ProxySettings,
});

export interface Launchable extends Pick<LauncherOptions, "hidden" | "guests"> {
  policy: Policy;
  commands: Pick<LauncherOptions["commands"], "toolchains" | "env">;
  stateFolder: string;
}

export async function launcherFor(
  composition: Launchable,
  run: string,
  conversation?: FrontProgram,
): Promise<Launcher> {
  const { hidden, guests, policy, commands, stateFolder } = composition;
  const needsIsolates = [...guests.program.values(), ...guests.service.values()].some(
    (guest) => "isolation" in guest && guest.isolation === "isolate",
  );
  const addon = needsIsolates ? findIsolateAddon() : undefined;
  if (needsIsolates && !addon) {
    throw new SetupError(
      `isolated-vm is not installed for Node ${process.versions.node}. Run: nucleus setup isolates`,
    );
  }
  const bwrap = requireBubblewrap();
  try {
    return await createLauncher({
      commands: {
        ...commands,
        etc: inPackage("dist/etc"),
        parsers: realPath(inPackage("dist/parsers")),
        asideFolder: join(stateFolder, "aside", run),
      },
      openFront: (onReadable) => openFront(onReadable, conversation),
      bwrap,
      hidden,
      guests,
      cgroups: usesCgroups(),
      stub: realPath(inPackage("dist/inside/process-main.cjs")),
      warm: warmFolder(),
      proxy: proxyModule,
      isolates: addon ? { addon, host: realPath(inPackage("dist/inside/isolate-host.cjs")) } : undefined,
      unreadBytes: policy.limits.unreadBytes,
    });
  } catch (error) {
    throw new SetupError(messageOf(error));
  }
}
