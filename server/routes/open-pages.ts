/** The console and the API's manual. Each file is a route of its own, so no request ever names a path on disk. */
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { getMimeType } from "hono/utils/mime";
import { sha256 } from "../../kernel/audit/payload.ts";
import { inPackage } from "../../runtime/places.ts";
import { consolePolicy, docsPolicy } from "../headers.ts";
import type { Api, App } from "../route.ts";

/** The files are read once, so that an upgrade on disk never gives a browser half of each release. */
function addFolder(app: App, folder: string, at: string, policy: string): void {
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const file = join(entry.parentPath, entry.name);
    const [name, bytes] = [relative(folder, file), readFileSync(file)];
    const headers = {
      "Cache-Control": "no-cache",
      "Content-Security-Policy": policy,
      "Content-Type": getMimeType(name) ?? "text/plain; charset=utf-8",
      ETag: `"${sha256(bytes).slice(0, 32)}"`,
    };
    const paths = name === "index.html" ? [at, join(at, "/"), join(at, name)] : [join(at, name)];
    app.on("GET", [...new Set(paths)], (context) =>
      context.req.header("if-none-match")?.includes(headers.ETag)
        ? context.body(null, 304, headers)
        : context.body(bytes, 200, headers),
    );
  }
}

export function addPages({ app }: Api): void {
  addFolder(app, inPackage("dist/console"), "/", consolePolicy);
  addFolder(app, inPackage("dist/docs"), "/docs", docsPolicy);
}
