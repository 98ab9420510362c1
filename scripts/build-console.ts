/** Builds the console: one page, its script and styles, KaTeX's fonts, and the licences of what is bundled. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";

const source = "server/console";

/** KaTeX lists each font in three formats, and every browser that can run the console takes the first. */
const onlyWoff2: Plugin = {
  name: "only-woff2",
  setup: ({ onLoad }) =>
    onLoad({ filter: /katex[^/]*\.css$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/,\s*url\([^)]*\.(woff|ttf)\)\s*format\([^)]*\)/g, ""),
      loader: "css",
    })),
};

function licencesOf(inputs: string[]): string {
  const folders = inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
  return [...new Set(folders)]
    .sort()
    .map((folder) => {
      const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
      return `${name} ${version}\n\n${readFileSync(join(folder, "LICENSE"), "utf8").trim()}\n`;
    })
    .join(`\n${"-".repeat(80)}\n\n`);
}

export async function buildConsole(outdir: string): Promise<[path: string, contents: string | Uint8Array][]> {
  const { outputFiles, metafile } = await build({
    entryPoints: { console: `${source}/main.tsx`, report: `${source}/audit/report.css` },
    ...{ outdir, bundle: true, write: false, metafile: true },
    ...{ platform: "browser", target: "es2023", format: "esm", minify: true, logLevel: "warning" },
    ...{ loader: { ".woff2": "file" }, assetNames: "fonts/[name]", plugins: [onlyWoff2] },
    banner: { js: "/*! The licences of what this includes are in licences.txt. */" },
  });
  return [
    ...outputFiles.map(({ path, contents }): [string, Uint8Array] => [path, contents]),
    [join(outdir, "index.html"), readFileSync(join(source, "index.html"))],
    [join(outdir, "icon.svg"), readFileSync(join(source, "icon.svg"))],
    [join(outdir, "licences.txt"), licencesOf(Object.keys(metafile.inputs))],
  ];
}
