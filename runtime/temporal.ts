/** Where Temporal's SDK and server are. Neither comes with the package, as the SDK alone is 275 MB. */
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../kernel/audit/payload.ts";
import { condaPrefix, fetchFromConda, isFetched } from "./conda.ts";
import { fetchFromNpm } from "./npm.ts";
import { cacheFolder, inPackage } from "./places.ts";

/** npm leaves a file named package-lock.json out of a package. */
const lockFile = () => inPackage("dist/temporal/lock.json");

export const temporalSdkFolder = (): string =>
  join(cacheFolder(), `temporal-sdk-${sha256(readFileSync(lockFile())).slice(0, 12)}`);
export const hasTemporalSdk = (): boolean =>
  existsSync(join(temporalSdkFolder(), "node_modules/@temporalio"));

export const temporalProgram = (): string => join(condaPrefix("temporal"), "bin/temporal");
export const hasTemporal = (): boolean => hasTemporalSdk() && isFetched("temporal");

export async function fetchTemporalSdk(say: (progress: string) => void): Promise<void> {
  function prepare(draft: string): string[] {
    copyFileSync(inPackage("dist/temporal/manifest.json"), join(draft, "package.json"));
    copyFileSync(lockFile(), join(draft, "package-lock.json"));
    return ["ci", "--include=optional"];
  }
  const sdk = { what: "Temporal's SDK", folder: temporalSdkFolder(), prepare, isThere: hasTemporalSdk };
  if (!hasTemporalSdk()) await fetchFromNpm(sdk, say);
}

export async function fetchTemporal(say: (progress: string) => void): Promise<void> {
  await fetchTemporalSdk(say);
  fetchFromConda("temporal", ["temporalio-cli>=1.7"], say);
}
