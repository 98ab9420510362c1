/** The paths that the settings show to agents, checked against those that they hide. */
import { resolve } from "node:path";
import { SetupError } from "../errors.ts";
import { contains, namesOf, realPath, shown } from "../places.ts";
import { fromHome } from "./file.ts";
import { throughOwnLinks } from "./links.ts";
import type { Settings } from "./schema.ts";

interface Around {
  project: string;
  keyFiles: string[];
  warn(message: string): void;
}

export const writableBy = (project: string, { grants, tools = {}, mcpServers = {} }: Settings): string[] => [
  project,
  ...[grants, ...Object.values(tools), ...Object.values(mcpServers)]
    .flatMap((holder) => (typeof holder === "object" && holder.write) || [])
    .map((path) => realPath(resolve(project, fromHome(path)))),
  ...Object.values(tools)
    .flatMap((tool) => Object.values((typeof tool === "object" && tool.folders) || {}))
    .flatMap(({ path, write }) => (write ? realPath(path) : [])),
];

/** Gives toolchains and skills by their real paths, and leaves out a grant that would lift an `except`. */
export function withSoundPaths(settings: Settings, { project, keyFiles, warn }: Around): Settings {
  const { grants, skills, toolchains } = settings;
  const absolute = (written: string) => resolve(project, fromHome(written));
  const writable = writableBy(project, settings);
  const real = (written: string) => throughOwnLinks(absolute(written), writable);
  const excepted = (grants?.except ?? []).map(absolute).flatMap(namesOf);

  function isShown(written: string): boolean {
    const path = real(written);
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

  return {
    ...settings,
    skills: skills?.filter(isShown).map(real),
    toolchains: toolchains?.map(toolchain),
    grants: grants && { ...grants, read: grants.read?.filter(isShown), write: grants.write?.filter(isShown) },
  };
}
