/** Checks that imports point one way. Run it from the root of the tree to check. */
import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** What each layer may import, besides its own folder. A `*` stands for one name. */
const layers: [layer: string, allowed: string[]][] = [
  ["sdk/", []],
  ["kernel/core/", ["sdk/"]],
  ["kernel/", ["sdk/"]],
  ["services/*/", ["sdk/", "services/*/interface.ts"]],
  ["agents/*/", ["sdk/", "services/*/interface.ts", "agents/*/interface.ts", "agents/loop/"]],
  ["runtime/", ["sdk/", "kernel/", "services/*/interface.ts", "agents/*/interface.ts", "package.json"]],
  ["review/", ["sdk/", "kernel/", "runtime/", "package.json"]],
  ["server/", ["sdk/", "kernel/", "services/*/interface.ts", "runtime/", "review/", "package.json"]],
  ["cluster/", ["sdk/", "runtime/"]],
  [
    "cli/",
    [
      "sdk/",
      "kernel/",
      "services/*/interface.ts",
      "runtime/",
      "review/",
      "server/",
      "cluster/",
      "package.json",
    ],
  ],
];

/** A folder of `runtime/` may import those before it. The files beside them are shared parts and entry points. */
const runtimeOrder = [
  ...["config", "settings", "secrets", "lean", "math", "mcp", "changes", "tools", "chat", "toolbox"],
  ...["memory", "prove", "team", "ultramath", "quorum", "ask", "conversation", "batch", "jobs", "hosting"],
];
const rankOf = (path: string) => runtimeOrder.findIndex((name) => path.startsWith(`runtime/${name}/`));

/** What would make the core's decisions depend on anything but its events. */
const impurities = /\b(Date|performance|setTimeout|setInterval|setImmediate|Math\.random|globalThis|fetch)\b/;

const prefixOf = (path: string, pattern: string) =>
  new RegExp(`^${pattern.replaceAll("*", "[^/]+")}`).exec(path)?.[0];

function faultsIn(file: string): string[] {
  const source = readFileSync(file, "utf8");
  const [layer, allowed] = layers.find(([pattern]) => prefixOf(file, pattern)) ?? [];
  if (!layer || !allowed) return ["belongs to no layer"];
  const part = prefixOf(file, "runtime/*/");
  if (part && rankOf(file) < 0) return ["is in a folder that runtimeOrder lacks"];
  const own = prefixOf(file, layer) ?? layer;
  const pure = layer === "kernel/core/";

  const specifiers = [...source.matchAll(/\b(?:from |import |import\(|require\()"([^"\s]+)"/g)].map(
    (match) => match[1] ?? "",
  );
  const faults = specifiers.flatMap((specifier) => {
    if (!specifier.startsWith("."))
      return pure && specifier !== "zod" ? [`imports ${specifier}, and must stay pure`] : [];
    const target = join(dirname(file), specifier);
    if (part && rankOf(target) > rankOf(file)) return [`imports ${target}, which comes after ${part}`];
    const permitted = target.startsWith(own) || allowed.some((pattern) => prefixOf(target, pattern));
    return permitted ? [] : [`imports ${target}, which ${layer} may not`];
  });
  const impurity = pure && impurities.exec(source);
  return impurity ? [...faults, `uses ${impurity[0]}, and must stay pure`] : faults;
}

const files = globSync("*/**/*.{ts,tsx}", {
  exclude: [
    "**/node_modules/**",
    "dist/**",
    "tests/**",
    "scripts/**",
    "bench/**",
    "examples/**",
    "templates/**",
  ],
});
const faults = files.flatMap((file) => faultsIn(file).map((fault) => `${file} ${fault}`));
console.log(faults.join("\n") || `Imports point one way in ${files.length} files.`);
process.exitCode = faults.length > 0 || files.length === 0 ? 1 : 0;
