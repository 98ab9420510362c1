/** Installs the package with the Node and npm that the host itself has, from the npm registry, and uses it. */
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { call, resultsIn } from "./chat.ts";
import { scripted } from "./model.ts";
import { launch, repository, temporaryFolder, writeFiles } from "./project.ts";
import { expectSealed } from "./records.ts";
import { clientOf } from "./server.ts";

export const slow = { timeout: 900_000 };
const [ownNode, ...rest] = process.env.PATH.split(":").filter(
  (folder) => !folder.includes("node_modules/.bin"),
);
export const hostEnv = {
  PATH: [...rest, ownNode].join(":"),
  NUCLEUS_BWRAP: "",
  NUCLEUS_RG: "",
  npm_config_prefer_offline: "true",
};

export async function sh(cwd, script, env = {}) {
  const ended = await launch("sh", ["-ec", script], {
    cwd,
    env: { ...hostEnv, XDG_STATE_HOME: join(cwd, "state"), ...env },
  }).ended;
  expect(ended.status, ended.stdout + ended.stderr).toBe(0);
  return ended;
}

export async function expectInstalls(source) {
  const folder = temporaryFolder();
  writeFiles(folder, {
    "package.json": { private: true, type: "module" },
    "typed.ts": `import { runTask } from "nucleus-runtime";
      // @ts-expect-error: the settings have a type.
      runTask("Go.", { settings: { ask: { files: 1 } } });
      import { defineProgram, defineService, z } from "nucleus-runtime/sdk";
      defineProgram<{ path: string }, "work">(async ({ handles, args }) => handles.work.call("read", args.path));
      // @ts-expect-error: the input's type comes from its schema.
      defineService({ targets: "name", ops: { a: { input: z.object({ id: z.string() }), run: ({ id }) => id.toFixed() } } });`,
  });
  await sh(
    folder,
    'npm install "$SOURCE"; npx nucleus init --example slice demo; npx nucleus run demo/config.json',
    { SOURCE: source },
  );
  expectSealed(join(folder, "demo/out"));
  await sh(folder, "for part in verify sql report; do npx nucleus audit $part demo/out; done");
  const server = await scripted([
    call("ast", { path: "typed.ts", pattern: "id.toFixed()" }),
    "One.",
    "Two.",
    "Three.",
  ]);
  await sh(
    folder,
    'cp node_modules/nucleus-runtime/examples/library.ts .; "$NODE" library.ts "$URL" m; npx nucleus chat --base-url "$URL" -p Go; npx nucleus sessions',
    { NODE: process.execPath, URL: server.url, XDG_CONFIG_HOME: folder },
  );
  expect(resultsIn(server.requests[1].body)).toEqual([expect.stringMatching(/^typed.ts:.*toFixed/)]);
  expect(
    existsSync(
      join(folder, "demo", JSON.parse(readFileSync(join(folder, "demo/config.json"), "utf8")).$schema),
    ),
  ).toBe(true);
  await sh(folder, '"$TSC" --noEmit --strict --skipLibCheck --module nodenext typed.ts', {
    TSC: join(repository, "node_modules/.bin/tsc"),
  });
  await expectServes(folder);
  return folder;
}

/** Nothing that the server or its pages need is only a development dependency. */
async function expectServes(folder) {
  const env = { ...hostEnv, XDG_CONFIG_HOME: folder };
  const args = [
    "serve",
    "--port",
    "0",
    "--json",
    "--state-dir",
    "served",
    "--base-url",
    (await scripted(["Hello."])).url,
  ];
  const started = launch(join(folder, "node_modules/.bin/nucleus"), args, { cwd: folder, env });
  await started.shows('"token"');
  const { url, token } = JSON.parse(started.output.stdout);
  for (const path of [
    "/",
    "/console.js",
    "/licences.txt",
    "/docs",
    "/docs/swagger-ui-bundle.js",
    "/docs/LICENSE",
    "/openapi.json",
  ])
    expect((await fetch(url + path, { method: "HEAD" })).status, path).toBe(200);
  const operator = clientOf(() => url, token);
  await operator.post("/projects", { name: "a" });
  await operator.get("/projects/a/diff");
  const { id } = await operator.post("/runs", { project: "a", kind: "chat", prompt: "Go." });
  const events = await operator.events(`/runs/${id}/events`, { until: ({ type }) => type === "turn" });
  expect(JSON.stringify(events)).toContain("Hello.");
  started.child.kill("SIGTERM");
  expect((await started.ended).status).toBe(0);
}

/** The commands are the manual's own. Only GitHub is scripted, on loopback. */
export async function expectToolGuideWorks(folder) {
  const guide = readFileSync(join(folder, "node_modules/nucleus-runtime/docs/tools.md"), "utf8");
  const [first, example] = [...guide.matchAll(/^```sh\n(.*?)^```/gms)].map(([, lines]) => lines);
  const token = "token-7c1e9b2a5d40";
  const seen = [];
  const github = createServer(({ url, headers }, response) => {
    seen.push([url, headers.authorization]);
    response.writeHead(200, { "content-type": "application/json" }).end('{"title":"The first issue"}');
  });
  await once(github.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void github.close().closeAllConnections());
  const env = {
    GITHUB_TOKEN: token,
    XDG_CONFIG_HOME: folder,
    URL: `http://127.0.0.1:${github.address().port}`,
  };
  const [copy, ...steps] = example.split("\n");
  const redirect = `sed -i "s|https://api.github.com|$URL|" github/github.ts github/settings.json
    ! grep -q api.github.com github/github.ts github/settings.json || exit 1`;
  const script = [first.replace(/^nucleus/gm, "npx nucleus"), copy, redirect, ...steps].join("\n");
  expect((await sh(folder, script, env)).stdout).toContain('{"title":"The first issue"}');
  expect(seen).toEqual(Array(2).fill(["/repos/nodejs/node/issues/1", `Bearer ${token}`]));
  await sh(folder, '! grep -r "$GITHUB_TOKEN" state || exit 1; npx nucleus mcp </dev/null', env);
  // From another folder, where the zod that npm put beside the package is out of the tool's reach.
  const installed = { N: join(folder, "node_modules/.bin/nucleus") };
  await sh(temporaryFolder(), '"$N" new tool x; "$N" run x.test.json', installed);
}
