/** The composition behind `nucleus exec`. */
import { existsSync, statSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import type { RootGrant } from "../kernel/core/policy.ts";
import { isSystemPath } from "../kernel/sandbox/view.ts";
import { messageOf } from "../sdk/errors.ts";
import { normaliseUrlPattern } from "../sdk/targets/url.ts";
import { files } from "../services/files/interface.ts";
import { SetupError } from "./errors.ts";
import { cacheFolder, contains, namesOf, realPath, shown, stateFolderOf } from "./places.ts";
import { newRunId } from "./run.ts";

export interface ExecOptions {
  read?: string[];
  write?: string[];
  except?: string[];
  writeGit?: boolean;
  net?: string[];
  toolchain?: string[];
  env?: string[];
  timeout?: string;
  memory?: string;
  tasks?: string;
  maxOutput?: string;
  out?: string;
  stateDir?: string;
}

function numberOf(flag: string, written: string | undefined, scale: number, least: number, most: number) {
  if (written === undefined) return undefined;
  const value = /^\d*\.?\d+$/.test(written) ? Math.ceil(Number(written) * scale) : Number.NaN;
  if (value >= least && value <= most) return value;
  throw new SetupError(
    `${flag} takes a number from ${least / scale} to ${Math.floor(most / scale)}, and got "${written}".`,
  );
}

function existingPaths(flag: string, written: string[] = []): string[] {
  return written.map((path) => {
    if (!existsSync(path)) throw new SetupError(`${flag} names "${path}", which does not exist.`);
    return realPath(resolve(path));
  });
}

function hostPattern(written: string): string {
  try {
    return normaliseUrlPattern(written);
  } catch (error) {
    throw new SetupError(
      `--net takes HOST, HOST:PORT, *.HOST or http://HOST/PATH, and got "${written}": ${messageOf(error)}.`,
    );
  }
}

const asTarget = (path: string) => relative("/", path) || ".";

/** An `--except` that hides nothing is most likely meant to hide something else. */
function checkExcept(written: string, visible: string[], warn: (message: string) => void): void {
  const [path, link] = namesOf(written);
  const exists = existsSync(path);
  if (!exists && /[*?]/.test(written))
    throw new SetupError(`--except takes one path and no pattern, and got "${written}". Repeat it for each.`);
  if (isAbsolute(written) || visible.some((folder) => contains(folder, path) || contains(folder, link)))
    return;
  const message = `--except "${written}" hides nothing: it is relative to the working folder, so it lies outside all that is shown.`;
  if (!exists) throw new SetupError(message);
  warn(message);
}

export function execComposition(argv: string[], options: ExecOptions, warn: (message: string) => void) {
  if (!argv[0]) throw new SetupError("the command's name is empty.");
  const read = existingPaths("--read", options.read);
  const write = existingPaths("--write", options.write);
  const toolchains = existingPaths("--toolchain", options.toolchain);
  const notFolder = toolchains.find((path) => !statSync(path).isDirectory());
  if (notFolder) throw new SetupError(`--toolchain takes a folder, and ${shown(notFolder)} is none.`);
  const granted = [...read, ...write];
  const stateFolder = stateFolderOf(options);
  const out = realPath(resolve(options.out ?? join(stateFolder, "runs", newRunId())));

  const except = (options.except ?? []).flatMap(namesOf);
  for (const path of except) {
    const alwaysShown = isSystemPath(path) || toolchains.some((folder) => contains(folder, path));
    if (alwaysShown && !granted.some((folder) => folder !== path && contains(folder, path))) {
      throw new SetupError(
        `--except cannot hide ${shown(path)} by itself. Name a folder around it with --read.`,
      );
    }
  }
  for (const path of granted) {
    const around = [out, stateFolder, ...except].find((hidden) => contains(hidden, path));
    if (around)
      throw new SetupError(
        `${shown(path)} cannot be shown: ${shown(around)} is left out, or holds records or keys.`,
      );
  }
  for (const written of options.except ?? []) checkExcept(written, [...granted, ...toolchains], warn);
  for (const name of options.env ?? []) {
    if (process.env[name] === undefined)
      throw new SetupError(`--env takes the name of a variable that is set, and got "${name}".`);
  }

  const grants: Record<string, RootGrant> = { exec: { service: "kernel", ops: ["exec"] } };
  function grant(name: string, service: string, ops: string[], paths: string[], leftOut = except): void {
    if (paths.length > 0)
      grants[name] = {
        service,
        ops,
        scope: paths.map(asTarget),
        except: [...new Set(leftOut)].map(asTarget),
      };
  }
  // Tools that a later run starts with are not the command's to change. Naming a toolchain with --write allows it.
  const kept = toolchains.filter((folder) => !write.some((path) => contains(folder, path)));
  const tools = [realPath(cacheFolder()), ...kept].filter((folder) =>
    write.some((path) => contains(path, folder)),
  );
  const namesGit = (path: string) => options.writeGit || path.split("/").includes(".git");
  const everyOp = Object.keys(files.ops);
  grant("read", "fs", ["read", "list", "stat"], [...read, ...tools]);
  grant(
    "write",
    "fs",
    everyOp,
    write.filter((path) => !namesGit(path)),
    [...except, ...tools],
  );
  grant("write-git", "git", everyOp, write.filter(namesGit), [...except, ...tools]);
  const hosts = [...new Set(options.net?.map(hostPattern))];
  if (hosts.length > 0) grants.net = { service: "web", ops: ["request", "connect"], scope: hosts };

  // A folder above a granted one is kept too. It shows nothing else, and relative paths go on working.
  const here = process.cwd();
  const isShown = granted.some((path) => contains(path, here) || contains(here, path));
  const cwd =
    isShown && ![out, stateFolder, ...except].some((hidden) => contains(hidden, here)) ? here : "/tmp";

  return {
    version: 1,
    out,
    services: {
      fs: { use: "files", root: "/" },
      git: grants["write-git"] && { use: "files", root: "/", writeGit: true },
      web: grants.net && { use: "web" },
    },
    programs: { exec: { use: "command", argv, cwd } },
    start: [{ program: "exec", grants }],
    commands: {
      toolchains,
      env: options.env,
      limits: {
        timeMs: numberOf("--timeout", options.timeout, 1000, 1, 2 ** 31 - 1),
        memoryMb: numberOf("--memory", options.memory, 1, 16, 1 << 20),
        tasks: numberOf("--tasks", options.tasks, 1, 8, 1 << 15),
        outputBytes:
          numberOf("--max-output", options.maxOutput, 1, 0, Number.MAX_SAFE_INTEGER) ??
          Number.MAX_SAFE_INTEGER,
      },
    },
  };
}
