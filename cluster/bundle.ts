/** The workflows, as Temporal's sandbox runs them. Bundling takes seconds, so the result is kept beside the SDK. */
import { hash, randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inPackage } from "../runtime/places.ts";
import { temporalSdkFolder } from "../runtime/temporal.ts";
import { errnoOf } from "../sdk/errors.ts";
import { sdk } from "./sdk.ts";

export async function workflowBundle(): Promise<{ code: string }> {
  const workflowsPath = inPackage("dist/temporal/workflows.js");
  const kept = join(temporalSdkFolder(), `workflows-${hash("sha256", readFileSync(workflowsPath))}.js`);
  if (existsSync(kept)) return { code: readFileSync(kept, "utf8") };
  const { bundleWorkflowCode, Runtime } = sdk("worker");
  // Its bundler reads a deprecated name of Node's, which no user can mend.
  process.noDeprecation = true;
  const modules = [join(temporalSdkFolder(), "node_modules")];
  const { code } = await bundleWorkflowCode({
    ...{ workflowsPath, logger: Runtime.instance().logger },
    webpackConfigHook: (config) => ({ ...config, resolve: { ...config.resolve, modules } }),
  });
  try {
    const draft = `${kept}.${randomUUID()}`;
    writeFileSync(draft, code, { flush: true });
    renameSync(draft, kept);
  } catch (error) {
    // A service may have its cache folder read-only.
    if (!errnoOf(error)) throw error;
  }
  return { code };
}
