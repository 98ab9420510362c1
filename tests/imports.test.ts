import { join } from "node:path";
import { expect, test } from "vitest";
import { launch, repository, temporaryFolder, writeFiles } from "./support/project.ts";

test.each([
  ["services/a/main.ts", 'import "../b/interface.ts";', 0],
  ["services/a/main.ts", 'import { x } from "../b/main.ts";', 1],
  ["sdk/a.ts", 'export type { X } from "../kernel/x.ts";', 1],
  ["kernel/a.ts", 'await import("../runtime/x.ts");', 1],
  ["kernel/core/a.ts", 'import "../audit/x.ts";', 1],
  ["kernel/core/a.ts", 'import fs from "node:fs";', 1],
  ["kernel/core/a.ts", "Date.now();", 1],
  ["runtime/team/a.ts", 'import "../chat/b.ts";', 0],
  ["runtime/chat/a.ts", 'import "../team/b.ts";', 1],
  ["runtime/unlisted/a.ts", "", 1],
  ["elsewhere/a.ts", "", 1],
])("the import check of %s holding %s exits %d", async (file, source, status) => {
  const cwd = temporaryFolder();
  writeFiles(cwd, { [file]: source });
  expect(
    (await launch(process.execPath, [join(repository, "scripts/check-imports.ts")], { cwd }).ended).status,
  ).toBe(status);
});
