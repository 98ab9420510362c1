import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSettings } from "../runtime/settings/write.ts";
import { temporaryFolder, writeFiles } from "./support/project.ts";

test("init does not write over settings that were saved while it asked the server", () => {
  const [project, state] = [temporaryFolder(), temporaryFolder()];
  const { setModel } = openSettings(state, project);
  writeFiles(project, { ".nucleus/settings.json": "{ /* mine */ }" });
  expect(() => setModel("m", { baseUrl: "http://127.0.0.1/v1" })).toThrow("has changed since it was read");
  expect(readFileSync(join(project, ".nucleus/settings.json"), "utf8")).toBe("{ /* mine */ }");
});
