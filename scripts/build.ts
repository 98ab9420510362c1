/** Builds dist/. npm runs this on whatever Node it has, which may be 20, from the package's root. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { bundleModule } from "../runtime/bundle.ts";
import { buildConsole } from "./build-console.ts";

const dist = resolve("dist");
const outputs = new Map<string, string | Uint8Array>();
const common = {
  bundle: true,
  write: false,
  platform: "node",
  target: "node24",
  logLevel: "warning",
} as const;

async function emit(options: BuildOptions): Promise<void> {
  const { outputFiles } = await build({ ...common, ...options, write: false });
  for (const { path, text } of outputFiles) outputs.set(path, text);
}

async function emitInside(): Promise<void> {
  const inside = "kernel/sandbox/inside";
  const entryPoints = [`${inside}/isolate-main.ts`];
  const stub = await build({ ...common, entryPoints, format: "iife", globalName: "stub", minify: true });
  await emit({
    entryPoints: [`${inside}/process-main.ts`, `${inside}/isolate-host.ts`],
    outdir: join(dist, "inside"),
    outExtension: { ".js": ".cjs" },
    format: "cjs",
    define: { ISOLATE_STUB: JSON.stringify(stub.outputFiles[0]?.text) },
  });
}

async function emitBuiltins(folder: string): Promise<void> {
  for (const name of readdirSync(folder)) {
    const main = resolve(folder, name, "main.ts");
    if (existsSync(main))
      outputs.set(join(dist, folder, `${name}.js`), await bundleModule(main, resolve("."), [], true));
  }
}

async function emitConsole(): Promise<void> {
  for (const [path, contents] of await buildConsole(join(dist, "console"))) outputs.set(path, contents);
}

await Promise.all([
  emit({
    entryPoints: {
      cli: "cli/main.ts",
      server: "cli/serve/main.ts",
      runner: "runtime/hosting/runner/main.ts",
      chore: "server/chores/main.ts",
      scanner: "runtime/hosting/runs/scanner-thread.ts",
    },
    outdir: dist,
    outExtension: { ".js": ".cjs" },
    // Importing one of Node's modules as ESM loads all its lazy parts, which slows every start.
    format: "cjs",
    define: { "import.meta.url": "moduleUrl" },
    banner: { js: '"use strict"; const moduleUrl = require("node:url").pathToFileURL(__filename).href;' },
    // What few commands need is left out, so that the others need not read it.
    external: [
      "esbuild",
      "better-sqlite3",
      "@secretlint/*",
      "@clack/prompts",
      "@modelcontextprotocol/server",
    ],
    // The CommonJS build of jsonc-parser hides its imports from bundlers.
    mainFields: ["module", "main"],
    // A script that is loaded from its bytecode cannot call import().
    supported: { "dynamic-import": false },
  }),
  emit({
    entryPoints: ["kernel/sandbox/warm-preload.ts"],
    outfile: join(dist, "warm/preload.cjs"),
    format: "cjs",
  }),
  emit({ entryPoints: { index: "runtime/index.ts" }, outdir: dist, format: "esm", packages: "external" }),
  emit({ entryPoints: { sdk: "sdk/index.ts" }, outdir: dist, format: "esm", external: ["zod"] }),
  emit({
    entryPoints: { report: "review/report/page/main.tsx" },
    outdir: dist,
    format: "iife",
    minify: true,
    // It is passed on inside every report, apart from this package.
    banner: { js: `/*! Includes Preact. ${readFileSync("node_modules/preact/LICENSE", "utf8")}*/` },
    ...{ platform: "browser", target: "es2023" },
  }),
  // Apart from their services, which every chat reads and hashes.
  emit({
    entryPoints: {
      web: "services/web/parser/main.ts",
      pdf: "services/pdf/parser/main.ts",
      math: "services/math/parser/main.ts",
    },
    outdir: join(dist, "parsers"),
    outExtension: { ".js": ".cjs" },
    ...{ format: "cjs", minify: true, external: ["canvas"], define: { "import.meta": "{}" } },
  }),
  // A worker has Temporal bundle it again, with the SDK.
  emit({
    entryPoints: { workflows: "cluster/workflows.ts" },
    outdir: join(dist, "temporal"),
    ...{ format: "esm", external: ["@temporalio/*"] },
  }),
  emitConsole(),
  emitInside(),
  emitBuiltins("services"),
  emitBuiltins("agents"),
]);

for (const [to, from] of Object.entries({
  etc: "kernel/sandbox/command/etc",
  lean: "services/lean/helper",
})) {
  for (const name of readdirSync(from))
    outputs.set(join(dist, to, name), readFileSync(join(from, name), "utf8"));
}

for (const [to, from] of Object.entries({ manifest: "package", lock: "package-lock" }))
  outputs.set(join(dist, `temporal/${to}.json`), readFileSync(`cluster/${from}.json`, "utf8"));

const swagger = [
  "swagger-ui-bundle.js",
  "swagger-ui-bundle.js.LICENSE.txt",
  "swagger-ui.css",
  "LICENSE",
  "NOTICE",
];
for (const [from, names] of Object.entries({
  "server/docs": readdirSync("server/docs"),
  "node_modules/swagger-ui-dist": swagger,
})) {
  for (const name of names) outputs.set(join(dist, "docs", name), readFileSync(join(from, name), "utf8"));
}

for (const name of readdirSync("services/math", { recursive: true, encoding: "utf8" })) {
  if (/^python\/.*\.py$/.test(name))
    outputs.set(
      join(dist, "math", relative("python", name)),
      readFileSync(join("services/math", name), "utf8"),
    );
}

// Unchanged files stay untouched and the rest are replaced whole, since a run may be using them.
for (const [path, contents] of outputs) {
  if (existsSync(path) && readFileSync(path).equals(Buffer.from(contents))) continue;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, contents);
  renameSync(`${path}.new`, path);
}
for (const name of readdirSync(dist, { recursive: true, encoding: "utf8" })) {
  if (/\.(c?js|py)$/.test(name) && !outputs.has(join(dist, name))) rmSync(join(dist, name));
}

execFileSync("node_modules/.bin/tsc", ["--project", "scripts/tsconfig.types.json"], {
  stdio: ["ignore", 2, 2],
});
