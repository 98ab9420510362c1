import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { ownFolder } from "../kernel/sandbox/cgroups.ts";
import { leaveAutogroups } from "../runtime/hosting/child.ts";
import { temporaryFolder, writeFiles } from "./support/project.ts";

// A plain folder stands in for the cgroup, since the real call would move the test's own process.
vi.mock("../kernel/sandbox/cgroups.ts");

function leaving(files) {
  const folder = temporaryFolder();
  writeFiles(folder, files);
  vi.mocked(ownFolder).mockReturnValue(folder);
  leaveAutogroups();
  return folder;
}

test("a server steps out of the root cpu cgroup, stays in any other, and starts even where it cannot move", () => {
  expect(readFileSync(join(leaving({ release_agent: "" }), "nucleus.serve/cgroup.procs"), "utf8")).toBe("0");
  expect(readdirSync(leaving({ tasks: "" }))).toEqual(["tasks"]);
  expect(() => leaving({ release_agent: "", "nucleus.serve": "" })).not.toThrow();
});
