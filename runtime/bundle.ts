/** Packs a module and its imports into the one function that either sandbox runs. Nothing is executed. */
import { isBuiltin } from "node:module";
import { build, type Plugin } from "esbuild";

/** Makes Node's own modules calls to `require`, which a process answers and an isolate refuses. */
const nodeModulesByRequire: Plugin = {
  name: "node-modules",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[a-z]/ }, ({ path, kind }) => {
      if (!isBuiltin(path)) return undefined;
      return kind === "require-call" ? { path, external: true } : { path, namespace: "node" };
    });
    onLoad({ filter: /./, namespace: "node" }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
  },
};

export async function bundleModule(
  file: string,
  folder: string,
  plugins: Plugin[] = [],
  minify = false,
): Promise<string> {
  const { outputFiles, metafile } = await build({
    stdin: {
      contents: `import main from ${JSON.stringify(file)}; __nucleusExport(main);`,
      resolveDir: folder,
    },
    absWorkingDir: folder,
    bundle: true,
    write: false,
    metafile: true,
    minify,
    format: "esm",
    platform: "node",
    target: "node24",
    logLevel: "silent",
    // No tsconfig.json is read, since its paths could point anywhere.
    tsconfigRaw: {},
    loader: { ".md": "text" },
    define: { "import.meta": "__nucleusMeta" },
    plugins: [nodeModulesByRequire, ...plugins],
  });
  const left = Object.values(metafile.outputs).flatMap(({ imports }) => imports);
  const remote = left.find(({ kind }) => kind === "import-statement");
  if (remote) throw new Error(`${remote.path} cannot be imported: use a file or an installed package`);

  const meta = 'const __nucleusMeta = { url: "file:///nucleus/module.js" };';
  return `(async (require, __nucleusExport) => {"use strict"; ${meta}\n${outputFiles[0]?.text}\n})`;
}
