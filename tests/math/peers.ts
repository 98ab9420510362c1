/** The libraries that our algebra is checked against, in an environment that only tests use. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fetchFromConda } from "../../runtime/conda.ts";
import { findTool } from "../../runtime/host.ts";

const fromConda = ["python=3.12", "pip", "openfermion=1.7.1", "qutip=5.3.1", "sympy=1.14", "pybind11=3"];
const pycommute = "pycommute==1.0.0";

function run(program: string, args: string[], cwd: string): void {
  if (spawnSync(program, args, { cwd, stdio: ["ignore", 2, 2] }).status === 0) return;
  throw new Error(
    `cannot build ${pycommute}: ${program} failed. Check that pip can reach PyPI, and try again.`,
  );
}

/**
 * pycommute comes only as source, and its own build optimises two large modules for minutes.
 * We need one of them, and not its speed.
 */
function buildPycommute(prefix: string): void {
  const built = join(prefix, "lib/python3.12/site-packages/pycommute");
  if (existsSync(built)) return;
  const compiler = findTool("g++") ?? join(fetchFromConda("gxx"), "bin/g++");
  const work = join(prefix, `build-${process.pid}`);
  mkdirSync(join(work, "pycommute"), { recursive: true });
  try {
    const download = [
      "download",
      "--quiet",
      "--no-deps",
      "--no-build-isolation",
      "--no-cache-dir",
      pycommute,
    ];
    run(join(prefix, "bin/python"), ["-m", "pip", ...download], work);
    run("tar", ["-xf", `${pycommute.replace("==", "-")}.tar.gz`, "--strip-components=1"], work);
    const headers = ["src/libcommute", join(prefix, "include"), join(prefix, "include/python3.12")];
    const flags = ["-std=c++17", "-O0", "-shared", "-fPIC", "-fvisibility=hidden", "-w"];
    const files = ["src/pycommute/expression.cpp", "-o", "pycommute/expression.so"];
    run(compiler, [...flags, ...headers.map((folder) => `-I${folder}`), ...files], work);
    writeFileSync(join(work, "pycommute/__init__.py"), "");
    renameSync(join(work, "pycommute"), built);
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}

/** The path of a Python that has all four peers. */
export function peersPython(): string {
  const prefix = fetchFromConda("math-peers", fromConda);
  buildPycommute(prefix);
  return join(prefix, "bin/python");
}
