/** What a clone needs before it runs or packs: its packages, and a build. */
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, existsSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { expectInstalls, sh, slow } from "../support/install.ts";
import { repository, temporaryFolder } from "../support/project.ts";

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

test("a fresh clone runs the slice, is prepared again only when it is stale, and packs", slow, async () => {
  const clone = await freshClone();
  const first = await sh(clone, "./nucleus run examples/slice/config.json");
  expect(first.stderr).toMatch(/npm ci.*building/s);
  expect((await sh(clone, "./nucleus --version")).stderr).toBe("");
  appendFileSync(join(clone, "cli/text.ts"), "// changed\n");
  expect((await sh(clone, "./nucleus --version")).stderr).toBe("nucleus: building\n");

  await sh(clone, "npm pack");
  await expectInstalls(join(clone, "nucleus-runtime-0.1.0.tgz"));
});

test("the package installs from a git URL", slow, async () => {
  const clone = await freshClone();
  const plain = join(dirname(clone), "repository");
  symlinkSync(clone, plain);
  await expectInstalls(`git+file://${plain}`);
});
