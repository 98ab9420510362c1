/** Lets tsc find the types of Temporal's SDK, which lies in the cache folder. */
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setUp } from "../runtime/setup.ts";
import { temporalSdkFolder } from "../runtime/temporal.ts";

await setUp("temporal", console.error);
rmSync("cluster/node_modules", { recursive: true, force: true });
symlinkSync(join(temporalSdkFolder(), "node_modules"), "cluster/node_modules");
