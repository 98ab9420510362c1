/** Finds the program of a stdio server on the host, and the little that its sandbox must show for it to run. */
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { isSystemPath, nodeFiles } from "../../kernel/sandbox/view.ts";
import type { McpValue } from "../../services/mcp/interface.ts";
import { SetupError } from "../errors.ts";
import { realPath, shown } from "../places.ts";
import { fromHome } from "../settings/file.ts";
import { throughOwnLinks } from "../settings/links.ts";

export interface Program {
  command: string;
  args: McpValue[];
  /** Folders for its PATH. */
  path: string[];
  /** Interpreters, and the server's own code. */
  shown: string[];
  /** Whether it is an interpreter and its script. If not, the working folder may decide what runs. */
  hasScript: boolean;
}

const isScript = /\.([cm]?[jt]s|py|rb|sh|php|jar)$/;
const isFile = (path: string) => existsSync(path) && statSync(path).isFile();

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return isFile(path);
  } catch {
    return false;
  }
}

/** A version manager's shim is passed over, since it needs the whole of the manager and of the home folder. */
const onPath = (name: string) =>
  (process.env.PATH ?? "")
    .split(":")
    .filter((folder) => isAbsolute(folder) && basename(folder) !== "shims")
    .map((folder) => join(folder, name))
    .find(isExecutable);

const foldersAbove = (path: string): string[] =>
  dirname(path) === "/" ? [] : [dirname(path), ...foldersAbove(dirname(path))];

/** A file of code with the packages that it imports. Its other files may lie among anything, so they need a `read`. */
function withPackages(file: string): string[] {
  const installed = /^.*?\/node_modules(?=\/)/.exec(file);
  if (installed) return [installed[0]];
  if (!/\.[cm]?[jt]s$/.test(file)) return [file];
  const top = foldersAbove(file).find((folder) => existsSync(join(folder, "package.json")));
  const beside = top ? ["package.json", "node_modules"].map((name) => join(top, name)) : [];
  return [file, ...beside.filter((path) => existsSync(path) && realPath(path) === path)];
}

/** A Python outside the system's folders is reached through links in its `bin`, and has its library beside that. */
function withLibrary(file: string): string[] {
  const library = join(dirname(dirname(file)), "lib");
  return /^python[\d.]*$/.test(basename(file)) && existsSync(library) ? [dirname(file), library] : [file];
}

const environmentOf = (file: string) =>
  [dirname(dirname(file))].find((folder) => existsSync(join(folder, "pyvenv.cfg")));

function executable(written: string, folder: string, real: (path: string) => string) {
  if (written === "node") return { command: process.execPath, shown: [] };
  const besideNode = /^np[mx]$/.test(written) ? [join(dirname(process.execPath), written)] : [];
  const found = written.includes("/")
    ? resolve(folder, fromHome(written))
    : (besideNode.find(isExecutable) ?? onPath(written));
  // One of the toolchains may have it.
  if (found === undefined) return { command: written, shown: [] };
  if (!isExecutable(found)) throw new SetupError(`${shown(found)} is not a program. Correct its "command".`);

  // A virtual environment's Python is a link, and knows its packages only by the place of that link.
  const placed = join(real(dirname(found)), basename(found));
  const command = environmentOf(placed) ? placed : real(found);
  const environment = environmentOf(command);
  if (environment) {
    const python = realPath(join(environment, "bin/python"));
    return { command, shown: [environment, ...(isFile(python) ? withLibrary(python) : [])] };
  }
  const uv = basename(command) === "uvx" ? [join(dirname(command), "uv")].filter(isFile) : [];
  return { command, shown: [...withPackages(command), ...withLibrary(command), ...uv] };
}

/** Paths are relative to `folder`. Throws a `SetupError` that gives the cure. */
export function findProgram(written: string, args: McpValue[], folder: string, writable: string[]): Program {
  if (/^(docker|podman)$/.test(basename(written)))
    throw new SetupError(
      `${written} cannot run in a sandbox. Name the server's own program, or run the container yourself and give its "url".`,
    );
  const real = (path: string) => throughOwnLinks(path, writable);
  const { command, shown: own } = executable(written, folder, real);
  const at = args.findIndex(
    (arg) => typeof arg === "string" && isScript.test(arg) && isFile(resolve(folder, fromHome(arg))),
  );
  const script = at < 0 ? undefined : real(resolve(folder, fromHome(String(args[at]))));
  const [first] = args;
  const isInterpreter = /^(node|python[\d.]*)$/.test(basename(written));
  if (!script && isInterpreter && typeof first === "string" && isScript.test(first))
    throw new SetupError(`there is no file ${resolve(folder, first)}. Write its full path, or give a "cwd".`);

  // Any server may be, or may start, a script for `env node`. The host's own Node may be old or absent.
  const needed = [...nodeFiles(), ...own, ...(script ? withPackages(script) : [])];
  return {
    command,
    args: script ? args.with(at, script) : args,
    path: [dirname(process.execPath)].filter((path) => !isSystemPath(path)),
    shown: [...new Set(needed)].filter((path) => !isSystemPath(path)),
    hasScript: isInterpreter && at === 0,
  };
}
