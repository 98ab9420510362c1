/** Fetches isolated-vm where the package's own install left it out. */
import { SetupError } from "./errors.ts";
import { findIsolateAddon, isolatedVmFolder, isolatedVmVersion } from "./host.ts";
import { fetchFromNpm } from "./npm.ts";

export const hasIsolates = (): boolean => findIsolateAddon() !== undefined;

export async function installIsolates(say: (progress: string) => void): Promise<void> {
  if (hasIsolates()) return;
  const wanted = `isolated-vm@${isolatedVmVersion}`;
  await fetchFromNpm(
    { what: wanted, folder: isolatedVmFolder(), prepare: () => ["install", wanted], isThere: hasIsolates },
    say,
  );
  if (!hasIsolates()) {
    throw new SetupError(
      `${wanted} has no build for Node ${process.versions.node} on this machine. Use Node 24 or 26.`,
    );
  }
}
