/**
 * Loads a user's module. Bundling reads the host's disk, so it takes only code, and only from the
 * module's own project: otherwise an `import` would be a read with no handle.
 */
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type BuildFailure, build, type Message, type Plugin } from "esbuild";
import { sha256 } from "../kernel/audit/payload.ts";
import { messageOf } from "../sdk/errors.ts";
import { decoded, notUtf8 } from "../sdk/saved.ts";
import { bundleModule } from "./bundle.ts";
import { ModuleError } from "./errors.ts";
import { contains, inPackage, realPath, shown } from "./places.ts";

const ancestorsOf = (folder: string): string[] => [
  folder,
  ...(folder === "/" ? [] : ancestorsOf(dirname(folder))),
];

const packageFoldersOf = (module: string): string[] =>
  ancestorsOf(dirname(module)).map((folder) => realPath(join(folder, "node_modules")));

const noDefaultExport = (module: string) =>
  `${shown(module)} has no default export. Add: export default async ({ handles }) => { ... }, or for a service or a tool, export default defineService({ ... })`;

/** The SDK is always this runtime's own. So is zod, for a project that has not installed it. */
function provided(ours: Set<string>, module: string): Plugin {
  const nested = Symbol("nested");
  return {
    name: "provided",
    setup({ onResolve, resolve }) {
      onResolve({ filter: /^nucleus-runtime\/sdk$/ }, () => ({
        path: realPath(inPackage("dist/sdk.js")),
        sideEffects: false,
      }));
      onResolve({ filter: /^zod(\/|$)/ }, async ({ path, kind, resolveDir, importer, pluginData }) => {
        if (pluginData === nested) return undefined;
        const own = await resolve(path, { kind, resolveDir, pluginData: nested });
        const found = own.path
          ? own
          : await resolve(path, { kind, resolveDir: inPackage(""), pluginData: nested });
        const folder = /^.*\/node_modules\/zod(?=\/)/.exec(found.path)?.[0];
        // npm may put ours beside the package, where only the SDK finds it.
        const isHoisted =
          folder && ours.has(importer) && !packageFoldersOf(module).some((one) => contains(one, folder));
        // A zod of the project's own is code of the project's like any other.
        if (folder && (!own.path || isHoisted || contains(realPath(inPackage("")), folder))) ours.add(folder);
        return found;
      });
    },
  };
}

function confined(
  module: string,
  configFolder: string,
  offLimits: string[],
  ours: Set<string>,
  read: Map<string, string>,
): Plugin {
  const around = ancestorsOf(dirname(module));
  const project = [
    configFolder,
    around.find((folder) => existsSync(join(folder, "package.json"))) ?? dirname(module),
  ];
  const packages = packageFoldersOf(module);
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
    if (isCode || isPackageData) return undefined;
    return /\.([CM]?[JT]S|[JT]SX)$/.test(path)
      ? "has its extension in capitals. Rename it"
      : 'is not code. Read it through a handle, or put it in "settings"';
  }

  return {
    name: "confined",
    setup({ onLoad }) {
      onLoad({ filter: /./, namespace: "file" }, ({ path, with: attributes }) => {
        const why = objection(path, attributes);
        if (why) return { errors: [{ text: `${shown(path)} ${why}` }] };
        if ([...ours].some((folder) => contains(folder, path))) return undefined;
        // Read here, so that the digest is of the very bytes that are bundled.
        const contents = readFileSync(path);
        const text = decoded(contents);
        // esbuild would replace each stray byte in silence. A package is not its user's to save again.
        if (text === undefined && !path.includes("/node_modules/"))
          return { errors: [{ text: `${shown(path)} is ${notUtf8}` }] };
        if (path === module && text?.trim() === "") return { errors: [{ text: noDefaultExport(module) }] };
        read.set(path, sha256(contents));
        // The text has lost its BOM, which esbuild would not take before a shebang.
        return { contents: text ?? contents, loader: "default" };
      });
    },
  };
}

function describe({ text, location }: Message, module: string): string {
  if (/No matching export .* "default"/.test(text) && location?.file === "<stdin>") {
    return noDefaultExport(module);
  }
  if (!location || location.file === "<stdin>") return text;
  return `${shown(join(dirname(module), location.file))}:${location.line}:${location.column + 1}: ${text}`;
}

/** The file that `import name` would load in `folder`. Throws a `ModuleError`. */
export async function findPackage(name: string, folder: string): Promise<string> {
  let found = "";
  const finder: Plugin = {
    name: "finder",
    setup: ({ onStart, resolve }) =>
      onStart(async () => {
        ({ path: found } = await resolve(name, { kind: "import-statement", resolveDir: folder }));
      }),
  };
  const options = {
    bundle: true,
    write: false,
    platform: "node",
    preserveSymlinks: true,
    tsconfigRaw: {},
  } as const;
  await build({ ...options, stdin: { contents: "" }, plugins: [finder] });
  if (found.startsWith("/")) return found;
  throw new ModuleError(
    /\.[cm]?[jt]s$/.test(name)
      ? `there is no package "${name}". Did you mean "./${name}"?`
      : `the package "${name}" is not installed. Run npm install ${name} in ${folder}`,
  );
}

/** `module` is a real path. `inputs` and `digest` leave out what Nucleus provides. Throws a `ModuleError`. */
export async function bundleUserModule(
  module: string,
  configFolder: string,
  offLimits: string[],
): Promise<{ code: string; inputs: string[]; digest: string }> {
  const read = new Map<string, string>();
  const ours = new Set([realPath(inPackage("dist/sdk.js"))]);
  try {
    const code = await bundleModule(module, dirname(module), [
      provided(ours, module),
      confined(module, configFolder, offLimits, ours, read),
    ]);
    const inputs = [...read.keys()].sort();
    return {
      code,
      inputs,
      digest: sha256(JSON.stringify([module, inputs.map((path) => [path, read.get(path)])])),
    };
  } catch (error) {
    const messages = (error as Partial<BuildFailure>).errors
      ?.slice(0, 5)
      .map((message) => describe(message, module));
    throw new ModuleError(messages?.join("\n  ") ?? messageOf(error));
  }
}
