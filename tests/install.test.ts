import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findTool, requireBubblewrap } from "../runtime/host.ts";
import { expectInstalls, expectToolGuideWorks, hostEnv, sh, slow } from "./support/install.ts";
import { launch, repository, temporaryFolder, writeFiles } from "./support/project.ts";

test("the package installs from its tarball, and works with none of the checkout's tools", slow, async () => {
  const folder = temporaryFolder();
  // The checkout is built already, and other tests are using it.
  await sh(repository, 'npm pack --ignore-scripts --pack-destination "$TO"', {
    TO: folder,
    PATH: process.env.PATH,
  });
  await expectToolGuideWorks(await expectInstalls(join(folder, "nucleus-runtime-0.1.0.tgz")));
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
