/** Finds a project's own test commands. It only reads. */

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { ifPossible } from "../../sdk/errors.ts";
import { plainLines } from "../../sdk/saved.ts";

export interface TestCommand {
  command: string;
  /** What it runs in turn, where that is known. */
  script?: string;
}

const manifestSchema = z.object({ scripts: z.object({ test: z.string() }) });
const runners = { "pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test", "bun.lock": "bun run test" };
const byFile = {
  "Cargo.toml": "cargo test",
  "go.mod": "go test ./...",
  "pom.xml": "mvn test",
  gradlew: "./gradlew test",
  "mix.exs": "mix test",
};
const scripts = ["test.sh", "run-tests.sh", "run_tests.sh"];
const pytestConfigs = ["pyproject.toml", "setup.cfg", "tox.ini"];

export function detectTestCommands(project: string): TestCommand[] {
  const at = (name: string) => join(project, name);
  const has = (name: string) => existsSync(at(name));
  const textOf = (name: string) =>
    ifPossible(() => (statSync(at(name)).isFile() ? plainLines(readFileSync(at(name), "utf8")) : "")) ?? "";

  function ofLanguages(): TestCommand[] {
    const found: TestCommand[] = [];
    const script = ifPossible(() => manifestSchema.parse(JSON.parse(textOf("package.json"))).scripts.test);
    // What `npm init` writes can never pass.
    if (script && !script.includes("no test specified"))
      found.push({ command: Object.entries(runners).find(([lock]) => has(lock))?.[1] ?? "npm test", script });
    const hasPythonTests = [".", "tests", "test"].some((folder) =>
      ifPossible(() => readdirSync(at(folder)))?.some((name) =>
        /^(conftest|test_.*|.*_test)\.py$/.test(name),
      ),
    );
    if (
      hasPythonTests ||
      has("pytest.ini") ||
      pytestConfigs.some((name) => /^\[.*pytest/m.test(textOf(name)))
    )
      found.push({ command: `${[".venv/bin/python", "venv/bin/python"].find(has) ?? "python3"} -m pytest` });
    return [...found, ...Object.entries(byFile).flatMap(([name, command]) => (has(name) ? { command } : []))];
  }

  function ofMake(target: string): TestCommand[] {
    const makefile = textOf(["GNUmakefile", "makefile", "Makefile"].find(has) ?? "Makefile");
    const [script] = new RegExp(`^${target} *:(?!=).*(\\n\\t.*)*`, "m").exec(makefile) ?? [];
    return script ? [{ command: `make ${target}`, script }] : [];
  }

  const ofScripts = scripts
    .filter(has)
    .map((name) => ({ command: `${statSync(at(name)).mode & 0o100 ? "./" : "bash "}${name}` }));
  // A target or a script at the top is how the project wants all of its tests run.
  return [ofMake("test"), ofScripts, ofLanguages(), ofMake("check")].find(({ length }) => length > 0) ?? [];
}
