/** Lets tsc find the types of Temporal's SDK, which lies in the cache folder. */
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fetchTemporalSdk, temporalSdkFolder } from "../runtime/temporal.ts";

await fetchTemporalSdk(console.error);
rmSync("cluster/node_modules", { recursive: true, force: true });
symlinkSync(join(temporalSdkFolder(), "node_modules"), "cluster/node_modules");
