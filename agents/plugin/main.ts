/** Runs a plugin that an agent has written, as a service. It holds what the spawn lent it, and nothing else. */
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import * as z from "zod";
import { catalogOps } from "../../sdk/catalog.ts";
import { errnoOf, messageOf, NucleusError } from "../../sdk/errors.ts";
import { asService } from "../../sdk/guest/definition.ts";
import * as sdk from "../../sdk/index.ts";

const file = "/tmp/plugin.mts";

/** Makes a module of this bundle a package that the plugin can import. */
function provide(name: string, entry: string, exported: object): void {
  const folder = `/tmp/node_modules/${name}`;
  const names = Object.keys(exported).filter((key) => key !== "default");
  Object.assign(globalThis, { [Symbol.for(name)]: exported });
  const source = `const all = globalThis[Symbol.for("${name}")];
    const { ${names.map((key) => `${key}: _${key}`)} } = all;
    export { all as default, ${names.map((key) => `_${key} as ${key}`)} };`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/package.json`, JSON.stringify({ exports: { [entry]: "./index.mjs" } }));
  writeFileSync(`${folder}/index.mjs`, source);
}

function load(source: string): unknown {
  provide("nucleus-runtime", "./sdk", sdk);
  provide("zod", ".", { ...z, z });
  writeFileSync(file, source);
  try {
    return createRequire(file)(file).default;
  } catch (error) {
    const advice = /MODULE_NOT_FOUND/.test(errnoOf(error) ?? "")
      ? ". A plugin can import only nucleus-runtime/sdk, zod and Node's own modules"
      : "";
    throw new NucleusError("invalid", `the plugin did not load: ${messageOf(error)}${advice}`);
  }
}

export default {
  serviceFor(args: unknown): sdk.ServiceDefinition {
    const service = asService(load(z.object({ source: z.string() }).parse(args).source));
    const catalog = Object.entries(catalogOps(service));
    return { ...service, ops: { ...service.ops, ...Object.fromEntries(catalog) } };
  },
};
