/**
 * Makes the backup that `tests/stored` keeps for a new format: `node scripts/make-sample-backup.ts FILE`. It has a
 * conversation, a file, a note and a deleted project. Its signing key is made here and signs nothing else.
 */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { sha256 } from "../kernel/audit/payload.ts";
import { openServerStore } from "../runtime/hosting/store.ts";
import { openTokens } from "../runtime/hosting/tokens.ts";
import { inPackage } from "../runtime/places.ts";
import { startScriptedModel } from "./scripted-model.ts";

const [file] = process.argv.slice(2);
if (!file) throw new Error("name the file to write");

await using cleanUp = new AsyncDisposableStack();
const folder = cleanUp.adopt(mkdtempSync("/tmp/nucleus-sample-"), (made) =>
  rmSync(made, { recursive: true }),
);
const model = cleanUp.adopt(await startScriptedModel(() => "Every field is a ring."), ({ close }) => close());
const state = join(folder, "state");
const command = (...words: string[]) => [inPackage("dist/cli.cjs"), ...words, "--state-dir", state];

const token = "sample";
const database = openServerStore(state);
openTokens(database).create({ person: "operator", role: "operator", projects: ["*"] });
database.prepare("UPDATE tokens SET hash = ?").run(sha256(token));
database.close();

const server = spawn(
  process.execPath,
  command("serve", "--port", "0", "--json", "--base-url", model.url, "--model", "scripted"),
  {
    env: { ...process.env, XDG_CONFIG_HOME: folder, NUCLEUS_API_KEY: "" },
    stdio: ["ignore", "pipe", "inherit"],
  },
);
cleanUp.defer(async () => void (server.kill() && (await once(server, "close"))));
const [line] = await once(createInterface(server.stdout), "line");

async function request(method: string, path: string, body?: object | string) {
  const response = await fetch(`${JSON.parse(line).url}/api/v1${path}`, {
    method,
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: typeof body === "object" ? JSON.stringify(body) : body,
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
  return JSON.parse(text || "null");
}

for (const project of ["algebra", "abandoned"]) {
  await request("POST", "/projects", { name: project });
  const { id } = await request("POST", "/conversations", { project, prompt: "What is a field?" });
  while ((await request("GET", `/runs/${id}`)).status === "running") await sleep(50);
  await request("POST", `/runs/${id}/cancel`);
}
await request("DELETE", "/projects/abandoned");
await request("POST", "/projects/algebra/checkpoint");
await request("PUT", "/projects/algebra/file?path=notes.md", "Fields\n");
await request("POST", "/projects/algebra/memory", { text: "Rings have a unit." });
execFileSync(process.execPath, command("backup", file), { stdio: "inherit" });

const content = gunzipSync(readFileSync(file));
for (const own of [inPackage(""), `${homedir()}/`].filter((path) => content.includes(path))) {
  console.error(`${file} names ${own}`);
  process.exitCode = 1;
}
