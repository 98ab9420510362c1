/** deploy/install.sh, and the server that it installs, under a user who is not root. */
import { execFileSync, spawnSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isSystemPath } from "../kernel/sandbox/view.ts";
import { findShipped, requireBubblewrap } from "../runtime/host.ts";
import { call, resultsIn } from "./support/chat.ts";
import { scripted } from "./support/model.ts";
import { eventually, launch, repository, temporaryFolder, writeFiles } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";
import { clientOf } from "./support/server.ts";

const isRoot = process.getuid() === 0;
const uid = isRoot ? 61_234 : process.getuid();

/** By hard links, where the file system allows. */
function copy(sources, folder) {
  mkdirSync(folder, { recursive: true });
  if (spawnSync("cp", ["-al", ...sources, folder]).status !== 0)
    execFileSync("cp", ["-a", ...sources, folder]);
}

/** A home, the package, and the tools. Root's own may lie where no other user can read them. */
function ordinaryUser() {
  const folder = temporaryFolder();
  const [home, source] = ["a home", "the package"].map((name) => join(folder, name));
  const parts = ["nucleus", "package.json", "LICENSE", "deploy", "dist", "runtime", "node_modules"];
  copy(
    parts.map((part) => join(repository, part)),
    source,
  );
  mkdirSync(home);
  chmodSync(folder, 0o755);
  if (isRoot) chownSync(home, uid, uid);

  function readable(tool) {
    if (!isRoot || isSystemPath(tool)) return tool;
    const prefix = dirname(dirname(tool));
    if (!existsSync(join(folder, basename(prefix)))) copy([prefix], folder);
    return join(folder, basename(prefix), "bin", basename(tool));
  }
  const env = {
    ...{ HOME: home, XDG_DATA_HOME: "", XDG_CACHE_HOME: "", NUCLEUS_API_KEY: "" },
    PATH: `${dirname(readable(process.execPath))}:/usr/bin:/bin`,
    NUCLEUS_BWRAP: readable(requireBubblewrap()),
    NUCLEUS_RG: readable(findShipped("rg")),
    // A copy of conda's Node would look for this in root's home.
    OPENSSL_CONF: "/dev/null",
  };
  const ids = isRoot && { uid, gid: uid };
  const start = (command, args, more) =>
    launch(command, args, { cwd: home, env: { ...env, ...more }, ...ids });
  const install = (args = [], more = {}) => start(join(source, "deploy/install.sh"), args, more).ended;
  return { source, home, start, install, prefix: join(home, ".local/share/nucleus") };
}

async function succeeded(ending) {
  const ended = await ending;
  expect(ended.status, ended.stderr).toBe(0);
  return ended;
}

test("an ordinary user installs, serves a sandboxed chat, upgrades and goes back", {
  timeout: 480_000,
}, async () => {
  const { source, start, install, prefix } = ordinaryUser();
  const [nucleus, state] = ["bin/nucleus", "state/nucleus"].map((path) => join(prefix, path));
  const releaseOf = (link) => readlinkSync(join(prefix, link));
  const installed = await succeeded(install(["--operator", "operator one"]));
  expect(installed.stderr).not.toContain("--state-dir");
  const token = installed.stdout.trim();
  const first = releaseOf("current");
  expect(statSync(state)).toMatchObject({ uid, mode: 0o40700 });

  const model = await scripted([
    call("exec", { command: `id -u >made.txt; ls '${state}/keys' 2>&1` }),
    "Done.",
  ]);
  writeFiles(prefix, {
    "config/nucleus/settings.json": { model: "m", models: { m: { baseUrl: model.url } } },
  });
  const config = join(prefix, "config/nucleus/server.json");
  const server = start(nucleus, ["serve", "--doctor", "--port", "0", "--json", "--config", config]);
  onTestFinished(() => void server.child.kill("SIGTERM"));
  await Promise.race([eventually(() => expect(server.output.stdout).toContain("\n")), server.ended]);
  expect(server.output.stderr).toMatch(/ok sandbox: host files are hidden.*ok isolates.*ok limits/s);
  const printed = JSON.parse(server.output.stdout);
  expect(Object.keys(printed)).toEqual(["url"]);

  const operator = clientOf(() => printed.url, token);
  await operator.post("/projects", { name: "work" });
  const { id } = await operator.post("/conversations", { project: "work", prompt: "Go." });
  await operator.events(`/conversations/${id}/events`, { until: ({ type }) => type === "turn" });
  expect(resultsIn(model.requests[1].body)).toEqual([expect.stringContaining("No such file")]);
  const made = join(state, "projects/work/files/made.txt");
  expect([readFileSync(made, "utf8"), statSync(made).uid]).toEqual(["65534\n", uid]);
  const { startedBy, attempts } = await operator.get(`/runs/${id}`);
  expect(startedBy).toBe("operator one");
  server.child.kill("SIGTERM");
  expect((await succeeded(server.ended)).stderr).not.toContain(token);
  expectSealed(join(state, "projects/work/state/runs", attempts[0].records[0].id));

  expect((await succeeded(install())).stdout).toBe("");
  expect(readdirSync(join(prefix, "releases"))).toEqual([basename(first)]);
  expect(readdirSync(join(prefix, "backups"))).toEqual([]);
  expect(await install(["--rollback"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no earlier"),
  });

  writeFiles(source, { "docs/news.md": "A later release." });
  expect((await succeeded(install())).stdout).toBe("");
  expect(releaseOf("previous")).toBe(first);
  expect(existsSync(join(prefix, "current/docs/news.md"))).toBe(true);
  expect(readFileSync(join(prefix, "config/nucleus/settings.json"), "utf8")).toContain(model.url);

  await succeeded(install(["--rollback"]));
  expect(releaseOf("current")).toBe(first);
  const restored = join(prefix, "restored");
  await succeeded(
    start(nucleus, ["restore", join(prefix, "backups/before-upgrade.tar.gz"), "--state-dir", restored]).ended,
  );
  expect(readFileSync(join(restored, "projects/work/files/made.txt"), "utf8")).toBe("65534\n");
  expect((await succeeded(start(nucleus, ["token", "list"]).ended)).stdout).toContain("operator one");
});

test("bad options, and a host that cannot confine, get a reason, and nothing is installed or served", async () => {
  const { source, home, start, install, prefix } = ordinaryUser();
  const refusal = (words) => ({ status: 2, stdout: "", stderr: expect.stringContaining(words) });
  expect(await install(["--prefx", "x"])).toMatchObject(refusal("there is no option --prefx"));
  expect(await install(["--operator"])).toMatchObject(refusal("--operator needs a value"));
  expect(await install(["--prefix", "/dev/null/x"])).toMatchObject(refusal("cannot write to /dev/null/x"));

  writeFiles(home, { bwrap: '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2\nexit 1\n' });
  chmodSync(join(home, "bwrap"), 0o755);
  const unfit = { NUCLEUS_BWRAP: join(home, "bwrap") };
  expect(await install([], unfit)).toMatchObject(refusal("apparmor_parser"));
  expect(existsSync(join(prefix, "current"))).toBe(false);
  const serving = start(join(source, "nucleus"), ["serve", "--doctor", "--port", "0"], unfit);
  expect(await serving.ended).toMatchObject(refusal("failed these checks: sandbox"));
});
