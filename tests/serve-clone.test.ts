import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { backendIn, git, repositories } from "./support/git.ts";
import { authority, site } from "./support/net.ts";
import { eventually, temporaryFolder, writeFiles } from "./support/project.ts";
import { hosted } from "./support/server.ts";

test("a project is cloned over https, from allowed hosts only, within its quota, and again after a kill", async () => {
  const { tls, env } = authority();
  const unnamed = await site(undefined, tls);
  const top = repositories({
    paper: { "main.tex": "first\n", ".gitmodules": '[submodule "inner"]\npath = inner\nurl = ../inner\n' },
    large: { "noise.bin": randomBytes(1 << 20) },
  });
  const paper = join(top, "paper");
  git(paper, ["update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},inner`]);
  git(paper, ["commit", "-m", "second"]);
  git(paper, ["branch", "draft"]);
  git(paper, ["rm", "main.tex"]);
  git(paper, ["commit", "-m", "third"]);
  let answers = false;
  const origin = await site((request, response, body) => {
    if (request.url.startsWith("/moved"))
      response.writeHead(302, { location: `${unnamed.url}${request.url}` }).end();
    else if (answers) backendIn(top)(request, response, body);
  }, tls);

  const home = temporaryFolder();
  writeFiles(home, { gitconfig: "[http]\nextraHeader = Authorization: Bearer of-the-host\n" });
  const server = await hosted([], {
    config: { gitHosts: [".", origin.host], newProjects: { quotaBytes: 1 << 20 } },
    env: { ...env, GIT_CONFIG_GLOBAL: join(home, "gitconfig") },
  });
  const member = server.as("member one");
  const create = (name, url, ref) => member.request("POST", "/projects", { name, git: { url, ref } });
  const settled = (name) =>
    eventually(async () => {
      const project = await server.operator.get(`/projects/${name}`);
      if (project.state !== "ready") await new Promise((resolve) => setTimeout(resolve, 200));
      expect(project.state).toBe("ready");
      return project.importError;
    });

  for (const [url, ref, expected] of [
    [`file://${paper}`, undefined, /^400 .*https:/],
    [`ext::sh -c true`, undefined, /^400 .*https:/],
    [`http://${origin.host}/paper`, undefined, /^403 use https/],
    [`https://name:password@${origin.host}/paper`, undefined, /^400 .*user name or password/],
    [`${origin.url}/paper`, "--upload-pack=true", /^400 .*branch or a tag/],
  ]) {
    const { status, body } = await create("refused", url, ref);
    expect(`${status} ${body.error.message}`).toMatch(expected);
  }

  expect((await create("paper", `${origin.url}/paper`, "draft")).body.state).toBe("importing");
  await eventually(() => expect(origin.requests).toHaveLength(1));
  expect((await member.request("PUT", "/projects/paper/file?path=early", "x")).status).toBe(409);
  server.process.child.kill("SIGKILL");
  await server.process.ended;
  await eventually(() => expect(origin.sockets.size).toBe(0));
  answers = true;
  await server.start();
  await create("large", `${origin.url}/large`);
  await create("private", `${unnamed.url}/paper`);
  await create("moved", `${origin.url}/moved`);

  expect(await settled("paper")).toBeUndefined();
  const files = server.filesOf("paper");
  expect(readFileSync(join(files, "main.tex"), "utf8")).toBe("first\n");
  expect([readdirSync(join(files, "inner")), existsSync(join(files, ".git/hooks"))]).toEqual([[], false]);
  expect((await member.get("/projects/paper/diff")).patch).toBe("");
  expect(readdirSync(join(files, "../incoming"))).toEqual([]);

  expect(await settled("large")).toMatch(/was not cloned: .*quota/);
  expect(readdirSync(server.filesOf("large"))).toEqual([]);
  for (const name of ["private", "moved"]) expect(await settled(name)).toMatch(/address that is not public/);
  expect(unnamed.connections()).toBe(0);
  expect(
    origin.requests.filter(({ url, headers }) => headers.authorization || url.includes("inner")),
  ).toEqual([]);
});

test("a clone from a host that never answers ends at its time limit, and other hosts are refused at once", async () => {
  const silent = await site(() => {});
  const { operator } = await hosted([], { config: { gitHosts: [silent.url], cloneSeconds: 0.5 } });
  const elsewhere = { name: "alpha", git: { url: `https://${silent.host}/paper` } };
  expect((await operator.request("POST", "/projects", elsewhere)).status).toBe(403);
  await operator.post("/projects", { name: "alpha", git: { url: `${silent.url}/paper` } });
  await eventually(async () => {
    await new Promise((resolve) => setTimeout(resolve, 200));
    expect((await operator.get("/projects/alpha")).importError).toMatch(/more than 0.5 seconds/);
  });
});
