/**
 * Loads a user's module. Bundling reads the host's disk, so it takes only code, and only from the
 * module's own project: otherwise an `import` would be a read with no handle.
 */
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { BuildFailure, Message, Plugin } from "esbuild";
import { messageOf } from "../sdk/errors.ts";
import { bundleModule } from "./bundle.ts";
import { ModuleError } from "./errors.ts";
import { contains, inPackage, realPath, shown } from "./places.ts";

const ancestorsOf = (folder: string): string[] => [
  folder,
  ...(folder === "/" ? [] : ancestorsOf(dirname(folder))),
];

/** The SDK is always this runtime's own. So is zod, for a project that has not installed it. */
function provided(ours: Set<string>): Plugin {
  const nested = Symbol("nested");
  return {
    name: "provided",
    setup({ onResolve, resolve }) {
      onResolve({ filter: /^nucleus-runtime\/sdk$/ }, () => ({
        path: realPath(inPackage("dist/sdk.js")),
        sideEffects: false,
      }));
      onResolve({ filter: /^zod(\/|$)/ }, async ({ path, kind, resolveDir, pluginData }) => {
        if (pluginData === nested) return undefined;
        const own = await resolve(path, { kind, resolveDir, pluginData: nested });
        const found = own.path
          ? own
          : await resolve(path, { kind, resolveDir: inPackage(""), pluginData: nested });
        const folder = /^.*\/node_modules\/zod(?=\/)/.exec(found.path)?.[0];
        if (folder) ours.add(folder);
        return found;
      });
    },
  };
}

function confined(module: string, configFolder: string, offLimits: string[], ours: Set<string>): Plugin {
  const around = ancestorsOf(dirname(module));
  const project = [
    configFolder,
    around.find((folder) => existsSync(join(folder, "package.json"))) ?? dirname(module),
  ];
  const packages = around.map((folder) => realPath(join(folder, "node_modules")));
  // A module that itself lies in a service's folder may import the code beside it.
  const fenced = offLimits.filter((folder) => !contains(folder, module));

  function objection(path: string, attributes: Record<string, string>): string | undefined {
    const inside = (folders: Iterable<string>) => [...folders].some((folder) => contains(folder, path));
    if (inside(ours)) return undefined;
    const inPackages = inside(packages);
    if (!inPackages && !inside(project)) return "is outside the module's project. Install it as a package";
    if (inside(fenced)) return "belongs to a service or to the records. Read it through a handle";
    const isCode = /\.([cm]?[jt]s|[jt]sx)$/.test(path) && attributes.type === undefined;
    const isPackageData = inPackages && path.endsWith(".json");
    return isCode || isPackageData
      ? undefined
      : 'is not code. Read it through a handle, or put it in "settings"';
  }

  return {
    name: "confined",
    setup({ onLoad }) {
      onLoad({ filter: /./, namespace: "file" }, ({ path, with: attributes }) => {
        const why = objection(path, attributes);
        return why ? { errors: [{ text: `${shown(path)} ${why}` }] } : undefined;
      });
    },
  };
}

function describe({ text, location }: Message, folder: string): string {
  if (/No matching export .* "default"/.test(text) && location?.file === "<stdin>") {
    return "the module has no default export. Add: export default async ({ handles }) => { ... }";
  }
  if (!location || location.file === "<stdin>") return text;
  return `${shown(join(folder, location.file))}:${location.line}:${location.column + 1}: ${text}`;
}

/** `module` is a real path. Throws a `ModuleError`. */
export async function bundleUserModule(
  module: string,
  configFolder: string,
  offLimits: string[],
): Promise<string> {
  const ours = new Set([realPath(inPackage("dist/sdk.js"))]);
  const folder = dirname(module);
  try {
    return await bundleModule(module, folder, [
      provided(ours),
      confined(module, configFolder, offLimits, ours),
    ]);
  } catch (error) {
    const messages = (error as Partial<BuildFailure>).errors
      ?.slice(0, 5)
      .map((message) => describe(message, folder));
    throw new ModuleError(messages?.join("\n  ") ?? messageOf(error));
  }
}
