import {
  chmodSync,
  chownSync,
  existsSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { trackChanges } from "../runtime/changes/index.ts";
import { snapshotLimits } from "../runtime/changes/snapshot.ts";
import { temporaryFolder, writeFiles } from "./support/project.ts";

const large = snapshotLimits.fileBytes + 1;

test("an undo does not remove the only copy of a file that was renamed, and is too large to put back", async () => {
  const project = temporaryFolder();
  writeFiles(project, { "data.bin": "" });
  truncateSync(join(project, "data.bin"), large);
  using changes = trackChanges(project, temporaryFolder());
  await changes.around(async () => {
    renameSync(join(project, "data.bin"), join(project, "moved.bin"));
    writeFiles(project, { "new.txt": "" });
  });
  expect(await changes.undo()).toEqual({ restored: ["new.txt"], left: ["data.bin", "moved.bin"] });
  expect(readdirSync(project)).toEqual(["moved.bin"]);
  expect(statSync(join(project, "moved.bin")).size).toBe(large);
});

test("an undo removes a large file that the turn has made", async () => {
  const project = temporaryFolder();
  using changes = trackChanges(project, temporaryFolder());
  await changes.around(async () => {
    writeFiles(project, { "made.bin": "" });
    truncateSync(join(project, "made.bin"), large);
  });
  expect(await changes.undo()).toEqual({ restored: ["made.bin"], left: [] });
  expect(existsSync(join(project, "made.bin"))).toBe(false);
});

test("an undo does not take the files of a folder for new because the turn has removed its CACHEDIR.TAG", async () => {
  const project = temporaryFolder();
  writeFiles(project, { "data/CACHEDIR.TAG": "", "data/old": "" });
  using changes = trackChanges(project, temporaryFolder());
  await changes.around(async () => rmSync(join(project, "data/CACHEDIR.TAG")));
  expect(await changes.undo()).toEqual({ restored: [], left: [] });
  expect(readdirSync(join(project, "data"))).toEqual(["old"]);
  await changes.around(async () => writeFiles(project, { "data/new": "" }));
  expect(changes.paths()).toEqual(["data/new"]);
});

test.each([0o000, 0o400])(
  "the files of a folder whose mode %o hid them are among the changes, and an undo leaves them",
  async (mode) => {
    const [project, state] = [temporaryFolder(), temporaryFolder()];
    const closed = join(project, "closed");
    // Nothing is closed to root.
    const own = process.geteuid();
    const user = own || 61_234;
    for (const folder of [project, state]) chownSync(folder, user, -1);
    process.seteuid(user);
    try {
      writeFiles(project, { "closed/inner/old": "" });
      chmodSync(closed, mode);
      using changes = trackChanges(project, state);
      await changes.around(async () => chmodSync(closed, 0o700));
      // The turn may as well have written them, so they are shown.
      expect(changes.paths()).toContain("closed/inner/old");
      expect((await changes.undo()).left).toContain("closed/inner/old");
      expect(statSync(closed).mode & 0o777).toBe(mode);
    } finally {
      process.seteuid(own);
      chmodSync(closed, 0o700);
    }
    expect(existsSync(join(closed, "inner/old"))).toBe(true);
  },
);
