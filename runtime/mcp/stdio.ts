/** From an entry with a `command` to the options and grants of its service. */
import { existsSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { nodeFiles } from "../../kernel/sandbox/view.ts";
import type { McpValue } from "../../services/mcp/interface.ts";
import { SetupError } from "../errors.ts";
import { contains, realPath, shown } from "../places.ts";
import { fromHome } from "../settings/file.ts";
import type { McpServer } from "../settings/mcp.ts";
import type { PartContext } from "../settings/part.ts";
import { expand } from "../settings/variables.ts";
import { findProgram } from "./program.ts";
import type { valuesOf } from "./values.ts";

const registries = new Map([
  ["npx", ["registry.npmjs.org"]],
  ["uvx", ["pypi.org", "files.pythonhosted.org"]],
]);

/** With no network, these would retry for longer than a server has to start. */
function requireRegistry(command: string, args: McpValue[], { hosts = [], cwd }: McpServer): void {
  const needed = registries.get(basename(command));
  const isLocal = cwd !== undefined || args.some((arg) => /^--(offline|no-install|no)$/.test(String(arg)));
  if (!needed || isLocal || hosts.length > 0) return;
  throw new SetupError(
    `${basename(command)} downloads it at each start, so it needs "hosts": ${JSON.stringify(needed)}. Or install it, and name its own program in "command".`,
  );
}

/** The folders in which an interpreter, uv or npm is told to look for what to run. */
const searched = (args: McpValue[], { PATH, PYTHONPATH, NODE_PATH }: Record<string, McpValue>) =>
  [
    ...args.filter((_, at) => /^--(directory|project|prefix|from)$/.test(String(args[at - 1]))),
    ...[PATH, PYTHONPATH, NODE_PATH].flatMap((list) => (typeof list === "string" ? list.split(":") : [])),
  ].map(String);

export function stdioOptions(server: McpServer, values: ReturnType<typeof valuesOf>, context: PartContext) {
  const { project, writable } = context;
  const { read = [], write = [], hosts = [], base = project } = server;
  const given = server.cwd && realPath(resolve(base, fromHome(expand(server.cwd, project))));
  const written = expand(server.command ?? "", project);
  const [args, env] = [(server.args ?? []).map((arg) => values.word(arg)), values.env()];
  requireRegistry(written, args, server);
  const { shown: code, hasScript, ...program } = findProgram(written, args, given ?? base, writable);

  const granted = [...read, ...write].map((path) => realPath(resolve(project, fromHome(path))));
  const isGranted = (path: string) => granted.some((folder) => contains(folder, path));
  const hasSecrets = [...args, ...Object.values(env)].some((value) => typeof value === "object");
  const precious = hasSecrets ? "secrets" : hosts.length > 0 ? "hosts" : undefined;
  const isChangeable = (path: string) =>
    writable.some((folder) => contains(folder, path) || contains(path, folder));

  // npx and `python -m` look in the working folder first, so an agent's folder is no default for one that has much to lose.
  const folders = [project, ...granted].filter(
    (path) => isGranted(path) && existsSync(path) && statSync(path).isDirectory(),
  );
  const cwd = given ?? folders.find((path) => hasScript || !precious || !isChangeable(path));
  const deciding = [
    ...code.filter((path) => !nodeFiles().includes(path)),
    ...(given && !hasScript ? [given] : []),
    ...searched(args, env)
      .map((path) => realPath(resolve(cwd ?? "/", path)))
      .filter(isGranted),
  ];
  const changeable = server.allowWritableCode ? undefined : deciding.find(isChangeable);
  if (changeable) {
    const risk = `agents may change ${shown(changeable)}, which decides what it runs, and so could take its`;
    const cure = 'Move it out of their reach, or accept that with "allowWritableCode": true.';
    if (precious) throw new SetupError(`${risk} ${precious}. ${cure}`);
    if (granted.some((path) => !contains(project, path))) context.warn(`${risk} folders. ${cure}`);
  }

  const own = code.filter(
    (path) => !isGranted(path) && !code.some((outer) => outer !== path && contains(outer, path)),
  );
  return { ...program, env, cwd, grants: context.grantsFor({ read: [...own, ...read], write, hosts }) };
}
