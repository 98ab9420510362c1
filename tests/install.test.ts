/** These install from the npm registry, with the Node and npm that the host itself has. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, chmodSync, cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { findTool, requireBubblewrap } from "../runtime/host.ts";
import { call, resultsIn } from "./support/chat.ts";
import { scripted } from "./support/model.ts";
import { launch, repository, temporaryFolder, writeFiles } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";
import { clientOf } from "./support/server.ts";

const slow = { timeout: 900_000 };
const [ownNode, ...rest] = process.env.PATH.split(":").filter(
  (folder) => !folder.includes("node_modules/.bin"),
);
const hostEnv = {
  PATH: [...rest, ownNode].join(":"),
  NUCLEUS_BWRAP: "",
  NUCLEUS_RG: "",
  npm_config_prefer_offline: "true",
};

async function sh(cwd, script, env = {}) {
  const ended = await launch("sh", ["-ec", script], {
    cwd,
    env: { ...hostEnv, XDG_STATE_HOME: join(cwd, "state"), ...env },
  }).ended;
  expect(ended.status, ended.stdout + ended.stderr).toBe(0);
  return ended;
}

/** What a clone of the working tree would hold, as a repository of its own. */
async function freshClone() {
  const clone = join(temporaryFolder(), "a clone");
  const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: repository,
  });
  for (const path of String(listed)
    .split("\0")
    .filter((path) => path && existsSync(join(repository, path)))) {
    cpSync(join(repository, path), join(clone, path));
  }
  await sh(
    clone,
    "git init -q; git add -A; git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm test",
  );
  return clone;
}

async function expectInstalls(source) {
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
async function expectToolGuideWorks(folder) {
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

test("a fresh clone runs the slice, is prepared again only when it is stale, and packs", slow, async () => {
  const clone = await freshClone();
  const first = await sh(clone, "./nucleus run examples/slice/config.json");
  expect(first.stderr).toMatch(/npm ci.*building/s);
  expect((await sh(clone, "./nucleus --version")).stderr).toBe("");
  appendFileSync(join(clone, "cli/text.ts"), "// changed\n");
  expect((await sh(clone, "./nucleus --version")).stderr).toBe("nucleus: building\n");

  await sh(clone, "npm pack");
  await expectToolGuideWorks(await expectInstalls(join(clone, "nucleus-runtime-0.1.0.tgz")));
});

test("packing a clone that has no packages installs them first, and fails if it cannot build", async () => {
  const folder = temporaryFolder();
  const { scripts } = JSON.parse(readFileSync(join(repository, "package.json"), "utf8"));
  writeFiles(folder, { nucleus: "#!/bin/sh\necho installing\n" });
  chmodSync(join(folder, "nucleus"), 0o755);
  expect((await sh(folder, scripts.prepack)).stdout).toBe("installing\n");
  const built = await launch("sh", ["-c", scripts.prepare], { cwd: folder, env: hostEnv }).ended;
  expect(built.status).not.toBe(0);
});

test("the package installs from a git URL", slow, async () => {
  const clone = await freshClone();
  const plain = join(dirname(clone), "repository");
  symlinkSync(clone, plain);
  await expectInstalls(`git+file://${plain}`);
});

describe("on a host with an old Node and no bubblewrap", () => {
  /** The installer here is a script that links this machine's tools, so nothing is fetched. */
  function bareHost(installer) {
    const folder = temporaryFolder();
    const scripts = { node: "echo v20.0.0" };
    if (installer)
      scripts[installer] =
        'echo "$@" >>"$HOME/asked"; mkdir -p "$5/bin"; ln -s "$NODE" "$5/bin/node"; ln -s "$BWRAP" "$5/bin/bwrap"';
    mkdirSync(join(folder, "bin"));
    for (const [name, body] of Object.entries(scripts)) {
      writeFiles(folder, { [`bin/${name}`]: `#!/bin/sh\n${body}\n` });
      chmodSync(join(folder, "bin", name), 0o755);
    }
    for (const tool of ["mkdir", "flock", "rm", "ln", "cmp", "find", "cksum", "sort", "stat"])
      symlinkSync(findTool(tool), join(folder, "bin", tool));
    const env = {
      ...hostEnv,
      PATH: join(folder, "bin"),
      HOME: folder,
      XDG_CACHE_HOME: "",
      NODE: process.execPath,
      BWRAP: requireBubblewrap(),
    };
    return { folder, start: () => launch(join(repository, "nucleus"), ["--version"], { env }).ended };
  }

  test.each(["micromamba", "mamba", "conda"])(
    "%s fetches the tools once, into the cache",
    async (installer) => {
      const { folder, start } = bareHost(installer);
      expect(await start()).toMatchObject({
        status: 0,
        stderr: expect.stringContaining("fetching nodejs=24 bubblewrap"),
      });
      expect(await start()).toMatchObject({ status: 0, stderr: "" });
      expect(readFileSync(join(folder, "asked"), "utf8")).toMatch(
        /^create .*\/\.cache\/nucleus\/.* --channel conda-forge nodejs=24 .*\n$/,
      );
    },
  );

  test("with no installer, it says what to install", async () => {
    const { status, stderr } = await bareHost().start();
    expect([status, stderr]).toEqual([
      2,
      expect.stringMatching(/micromamba.*Node 24.*bubblewrap 0.10.*ripgrep/s),
    ]);
  });
});
