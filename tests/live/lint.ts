/** Ruff and strict mypy on the converter, for `npm run lint`. */
import { join } from "node:path";
import { cacheFolder } from "../../runtime/places.ts";
import { runPythonTool } from "./python.ts";

const ruff = ["--no-cache", "--line-length=110", "convert.py"];
const passed = [
  runPythonTool("ruff", "check", ...ruff),
  runPythonTool("ruff", "format", "--check", ...ruff),
  runPythonTool("mypy", "--strict", `--cache-dir=${join(cacheFolder(), "mypy")}`, "convert.py"),
];
process.exitCode = passed.every(Boolean) ? 0 : 1;
