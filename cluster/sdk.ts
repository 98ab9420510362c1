/** The only place that loads Temporal's SDK. */
import { createRequire } from "node:module";
import { join } from "node:path";
import type * as activity from "@temporalio/activity";
import type * as client from "@temporalio/client";
import type * as worker from "@temporalio/worker";
import { SetupError } from "../runtime/errors.ts";
import { hasTemporalSdk, temporalSdkFolder } from "../runtime/temporal.ts";

interface Packages {
  activity: typeof activity;
  client: typeof client;
  worker: typeof worker;
}

export function sdk<Name extends keyof Packages>(name: Name): Packages[Name] {
  if (!hasTemporalSdk()) throw new SetupError("Temporal's SDK is not installed. Run: nucleus setup temporal");
  return createRequire(join(temporalSdkFolder(), "/"))(`@temporalio/${name}`);
}
