/** The heavy or optional parts, which `nucleus setup NAME` adds to the user's cache folder. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { suggest } from "./config/document.ts";
import { SetupError } from "./errors.ts";
import { findIsolateAddon, isolatedVmFolder, isolatedVmVersion } from "./host.ts";

export interface Part {
  description: string;
  isInstalled(): boolean;
  install(say: (progress: string) => void): Promise<void>;
}

async function installIsolates(say: (progress: string) => void): Promise<void> {
  const folder = isolatedVmFolder();
  const wanted = `isolated-vm@${isolatedVmVersion}`;
  say(`fetching ${wanted} from npm into ${folder}`);
  mkdirSync(dirname(folder), { recursive: true });
  // Installed beside its place and then moved, so that no run sees half of it.
  const draft = mkdtempSync(`${folder}.`);
  try {
    const npm = spawn(
      "npm",
      ["install", "--prefix", draft, "--global=false", "--ignore-scripts", "--loglevel=error", wanted],
      {
        cwd: draft,
        stdio: ["ignore", 2, 2],
        env: { ...process.env, PATH: `${dirname(process.execPath)}${delimiter}${process.env.PATH}` },
      },
    );
    const [status] = await once(npm, "exit").catch(() => ["missing"]);
    if (status !== 0)
      throw new SetupError(`npm could not install ${wanted}. Check that npm works, and try again.`);
    if (findIsolateAddon()) return;
    rmSync(folder, { recursive: true, force: true });
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  if (!findIsolateAddon()) {
    throw new SetupError(
      `${wanted} has no build for Node ${process.versions.node} on this machine. Use Node 24 or 26.`,
    );
  }
}

export const parts: ReadonlyMap<string, Part> = new Map(
  Object.entries({
    isolates: {
      description: "isolated-vm, which npm leaves out when it runs on a Node older than 24",
      isInstalled: () => findIsolateAddon() !== undefined,
      install: installIsolates,
    },
  }),
);

/** False if the part was there already. */
export async function setUp(name: string, say: (progress: string) => void): Promise<boolean> {
  const part = parts.get(name);
  if (!part) throw new SetupError(`there is no part "${name}". ${suggest(name, parts.keys())}`);
  if (part.isInstalled()) return false;
  await part.install(say);
  return true;
}
