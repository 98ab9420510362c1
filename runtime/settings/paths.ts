/** The paths that the settings show to agents, checked against those that they hide. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { SetupError } from "../errors.ts";
import { contains, namesOf, realPath, shown } from "../places.ts";
import { fromHome } from "./file.ts";
import { throughOwnLinks } from "./links.ts";
import type { Reach } from "./reach.ts";
import type { Settings } from "./schema.ts";

interface Around {
  project: string;
  keyFiles: string[];
  warn(message: string): void;
}

/** The agents' own, and each tool's and server's. */
export const reachesOf = ({ grants = {}, tools = {}, mcpServers = {} }: Settings): Reach[] => [
  grants,
  ...Object.values(tools).filter((tool) => typeof tool === "object"),
  ...Object.values(mcpServers).filter(({ disabled }) => !disabled),
];

/** The project comes first. */
export const writableBy = (project: string, settings: Settings): string[] => [
  project,
  ...reachesOf(settings).flatMap(({ write = [] }) =>
    write.map((path) => realPath(resolve(project, fromHome(path)))),
  ),
  ...Object.values(settings.tools ?? {})
    .flatMap((tool) => Object.values((typeof tool === "object" && tool.folders) || {}))
    .flatMap(({ path, write }) => (write ? realPath(path) : [])),
];

/** Gives toolchains and skills by their real paths, and leaves out a grant that would lift an `except`. */
export function withSoundPaths(settings: Settings, { project, keyFiles, warn }: Around): Settings {
  const { grants, skills, toolchains } = settings;
  const absolute = (written: string) => resolve(project, fromHome(written));
  const excepted = (grants?.except ?? []).map(absolute).flatMap(namesOf);

  function isShown(written: string): boolean {
    const path = realPath(absolute(written));
    const except = excepted.find((entry) => contains(entry, path));
    if (except) warn(`${shown(path)} is not granted, since grants.except has ${shown(except)}`);
    return !except;
  }

  function toolchain(written: string): string {
    const folder = real(written);
    const hidden = [...excepted, ...[...keyFiles, absolute(".env")].flatMap(namesOf)];
    const clash = hidden.find((path) => contains(folder, path) || contains(path, folder));
    if (!clash) return folder;
    throw new SetupError(
      `every command sees the whole toolchain ${shown(folder)}, so ${shown(clash)} could not be hidden. Move one of them.`,
    );
  }

  /** A tool's paths are made absolute here, so that they stay where they are in a batch. */
  function placed(name: string, paths?: string[]): string[] | undefined {
    const shownPaths = paths
      ?.map((path) => absolute(path.replace(/^\$\{workspaceFolder\}/, ".")))
      .filter(isShown);
    for (const path of shownPaths ?? [])
      if (!existsSync(path)) warn(`${name} is granted ${shown(path)}, which does not exist`);
    return shownPaths;
  }
  const eachPlaced = <Entry extends Reach | boolean>(entries?: Record<string, Entry>) =>
    entries &&
    Object.fromEntries(
      Object.entries(entries).map(([name, entry]): [string, Entry] => [
        name,
        typeof entry === "object"
          ? { ...entry, read: placed(name, entry.read), write: placed(name, entry.write) }
          : entry,
      ]),
    );

  const whole = {
    ...settings,
    tools: eachPlaced(settings.tools),
    mcpServers: eachPlaced(settings.mcpServers),
  };
  const writable = writableBy(project, whole);
  const real = (written: string) => throughOwnLinks(absolute(written), writable);
  return {
    ...whole,
    skills: skills?.filter(isShown).map(real),
    toolchains: toolchains?.map(toolchain),
    grants: grants && { ...grants, read: grants.read?.filter(isShown), write: grants.write?.filter(isShown) },
  };
}
