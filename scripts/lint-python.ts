/** Ruff and strict mypy on every Python file that git tracks or would track, for `npm run lint`. */
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { cacheFolder } from "../runtime/places.ts";
import { runPythonTool } from "../tests/live/python.ts";

const root = dirname(import.meta.dirname);
const files = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.py"], {
  cwd: root,
  encoding: "utf8",
})
  .split("\0")
  .filter(Boolean)
  .map((file) => join(root, file));

const mypy = [`--config-file=${join(root, "mypy.ini")}`, `--cache-dir=${join(cacheFolder(), "mypy")}`];
const passed = [
  runPythonTool("ruff", "check", "--no-cache", ...files),
  runPythonTool("ruff", "format", "--check", "--no-cache", ...files),
  runPythonTool("mypy", ...mypy, ...files),
];
process.exitCode = passed.every(Boolean) ? 0 : 1;
