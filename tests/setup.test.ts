import { chmodSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { launch, nucleus, temporaryFolder, writeFiles } from "./support/project.ts";

/** Its fifth argument is the prefix. The llama-server that it installs prints its arguments. */
const installs = `
  echo "$@" >>"$ASKED"
  mkdir -p "$5/bin"
  ln -s "$ECHO" "$5/bin/llama-server"`;

function host() {
  const folder = temporaryFolder();
  const bin = join(folder, "bin");
  const script = (name, body) => {
    writeFiles(bin, { [name]: `#!/bin/sh\n${body}\n` });
    chmodSync(join(bin, name), 0o755);
  };
  mkdirSync(bin);
  for (const tool of ["flock", "ln", "mkdir", "sleep"]) {
    script(tool, `PATH='${process.env.PATH}' exec ${tool} "$@"`);
  }
  script("say", 'echo "$@"');
  const cache = join(folder, "Ann's cache");
  const env = { PATH: bin, XDG_CACHE_HOME: cache, ASKED: join(folder, "asked"), ECHO: join(bin, "say") };
  return {
    folder,
    script,
    prefix: join(cache, "nucleus/conda-llama"),
    asked: () => readFileSync(env.ASKED, "utf8").trimEnd().split("\n"),
    setup: (...args) => nucleus(folder, ["setup", ...args], { env }).ended,
  };
}

describe("nucleus setup llama", () => {
  test.each(["micromamba", "mamba", "conda"])("has %s fetch the CPU build, once", async (installer) => {
    const { script, setup, asked, prefix } = host();
    script(installer, installs);
    expect((await setup()).stdout).toContain("llama (not installed)");
    expect(await setup("llama")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("llama is now installed."),
      stderr: expect.stringContaining("fetching llama.cpp"),
    });
    expect((await setup("llama")).stdout).toContain("llama is already installed.");
    expect(asked()).toEqual([
      `create --yes --quiet --prefix ${prefix} --override-channels --channel conda-forge llama.cpp=*=cpu*`,
    ]);
  });

  test("says where the server is, and ends with a command that starts it", async () => {
    const { script, setup, prefix } = host();
    script("micromamba", installs);
    const { stdout } = await setup("llama");
    const program = join(prefix, "bin/llama-server");
    expect(stdout).toContain(program);
    const started = await launch("sh", ["-c", stdout.trimEnd().split("\n").at(-1)]).ended;
    expect(started).toMatchObject({ status: 0, stdout: expect.stringMatching(/^--hf-repo Qwen\//) });
    expect(JSON.parse((await setup("llama", "--json")).stdout).parts).toMatchObject([
      { name: "llama", installed: true, usage: { program } },
    ]);
  });

  test("names what to install when there is no conda", async () => {
    expect(await host().setup("llama")).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining("Install micromamba, mamba or conda"),
    });
  });

  test("leaves nothing of a failed fetch, and can be tried again", async () => {
    const { script, setup, prefix } = host();
    script("micromamba", `${installs}; exit 1`);
    expect(await setup("llama")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("could not fetch llama.cpp"),
    });
    expect(existsSync(prefix)).toBe(false);
    script("micromamba", installs);
    expect((await setup("llama")).status).toBe(0);
  });

  test("fetches once when two are started together", async () => {
    const { script, setup, asked } = host();
    script("micromamba", `${installs}; sleep 1`);
    expect(await Promise.all([setup("llama"), setup("llama")])).toMatchObject([{ status: 0 }, { status: 0 }]);
    expect(asked()).toHaveLength(1);
  });

  test("says what to set when the cache folder cannot be made", async () => {
    const { folder, script, setup } = host();
    script("micromamba", installs);
    writeFiles(folder, { "Ann's cache": "a file" });
    expect(await setup("llama")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("Set XDG_CACHE_HOME"),
    });
  });
});
