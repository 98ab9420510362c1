import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { fetchFromConda } from "../../runtime/conda.ts";

const packages = ["python=3.13", "gguf=0.17", "numpy=2", "huggingface_hub=1", "ruff=0.16", "mypy=1.20"];

/** Runs a program from the converter's own environment, in this folder. False if it fails. */
export function runPythonTool(tool: string, ...args: string[]): boolean {
  const program = join(fetchFromConda("converter", packages), "bin", tool);
  return spawnSync(program, args, { cwd: import.meta.dirname, stdio: ["ignore", 2, 2] }).status === 0;
}
