/** From settings to the services of a conversation, and what its agent is granted on them. No model is involved. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Places, programs } from "../../agents/loop/interface.ts";
import type { RootGrant } from "../../kernel/core/policy.ts";
import type { ServiceInterface } from "../../sdk/protocol.ts";
import { files } from "../../services/files/interface.ts";
import { pdf } from "../../services/pdf/interface.ts";
import { search } from "../../services/search/interface.ts";
import { shell } from "../../services/shell/interface.ts";
import { mathPart } from "../math/part.ts";
import { configFolder, contains, realPath } from "../places.ts";
import { asked, askedOfShell, askedOfWeb } from "../settings/ask.ts";
import type { Part, PartContext } from "../settings/part.ts";
import { writableBy } from "../settings/paths.ts";
import type { Reach } from "../settings/reach.ts";
import { toolPart } from "../tools/part.ts";
import { fileGrantsFor } from "./file-grants.ts";
import { mcpPart } from "./mcp.ts";
import type { Surroundings } from "./plan.ts";
import type { AgentOptions } from "./types.ts";
import { hostOps, webGrants, webServices } from "./web.ts";

const whole = (service: string, shape: ServiceInterface, ask?: string[]) => ({
  service,
  ops: Object.keys(shape.ops),
  ask: asked(shape, ask),
});

const withAsk = (grants: Record<string, RootGrant>, ask: string[]) =>
  Object.fromEntries(Object.entries(grants).map(([name, grant]) => [name, { ...grant, ask }]));

export const spawning = (program: string, asks: boolean): RootGrant => ({
  service: "kernel",
  ops: ["spawn"],
  scope: [program],
  ask: asks ? ["spawn"] : undefined,
});

export const codeProgram = { [programs.code]: { use: "code", limits: { timeMs: 1_800_000 } } };

export function planAuthority(
  around: Surroundings,
  { readOnly = false, onWarning: warn = () => {} }: Pick<AgentOptions, "readOnly" | "onWarning">,
  usesSkills: boolean,
) {
  const { project, origin = project, settings } = around;
  const { ask = {}, grants: given = {} } = settings;
  const fileGrants = fileGrantsFor(project, around);
  const [askOfFiles, askOfWeb] = [asked(files, ask.files), askedOfWeb(ask.web)];
  const own = join(configFolder(), "skills");
  const ofProject = [join(project, ".agents/skills"), join(project, ".nucleus/skills")];
  const skillFolders = usesSkills
    ? [realPath(own), ...(settings.skills ?? []), ...ofProject].filter((folder) => existsSync(folder))
    : [];

  function onPaths(prefix: string, { read = [], write = [] }: Reach): Record<string, RootGrant> {
    const named = [
      ...read.map((path) => fileGrants.named(path, false)),
      ...write.map((path) => fileGrants.named(path, !readOnly)),
    ];
    return Object.fromEntries(named.map((grant, index) => [`${prefix}-${index + 1}`, grant]));
  }

  const context: PartContext = {
    ...{ project: origin, readOnly, warn, writable: [project, ...writableBy(origin, settings)] },
    grantsFor: ({ hosts = [], ...paths }) => ({
      ...onPaths("files", paths),
      // A read-only op may well need a POST, so this is not narrowed.
      ...(hosts.length > 0 && { web: { service: "web", ops: hostOps(), scope: hosts } }),
    }),
  };
  for (const { name, entry } of around.tools)
    for (const { path, write } of Object.values(entry.folders ?? {}))
      fileGrants.requireWhole(name, path, write);
  const parts: Part[] = [
    ...(settings.tools?.math === true ? [mathPart(settings)] : []),
    ...around.tools.map((tool) => toolPart(tool, context)),
    ...Object.entries(settings.mcpServers ?? {}).map(([name, server]) => mcpPart(name, server, context)),
  ];
  const joined = <Key extends keyof Part>(key: Key): NonNullable<Part[Key]> =>
    Object.assign({}, ...parts.map((part) => part[key]));

  const read = fileGrants.inProject(false);
  const outside = [...(given.read ?? []), ...skillFolders.filter((folder) => !contains(project, folder))];
  const ofFiles = {
    read,
    ...(!readOnly && { write: fileGrants.inProject(true) }),
    ...onPaths("path", { read: outside, write: given.write }),
  };
  const asksToSpawn = Boolean(ask.kernel?.length);
  const grants: Record<string, RootGrant> = {
    ...withAsk(ofFiles, askOfFiles),
    shell: { ...whole("shell", shell), ask: askedOfShell(ask.shell) },
    search: whole("search", search, ask.search),
    pdf: whole("pdf", pdf, ask.pdf),
    ...withAsk(webGrants(settings, readOnly), askOfWeb),
    code: spawning(programs.code, asksToSpawn),
    ...joined("grants"),
  };

  /** Leaves out the services that nobody holds, among `all` and the services' own grants. */
  function compose(all: Record<string, RootGrant>) {
    const added = joined("services");
    const holders = [all, ...Object.values(added).map((service) => Object(Object(service).grants))];
    const used = new Set(
      holders.flatMap((held) => Object.values<RootGrant>(held)).map(({ service }) => service),
    );
    const inUse = <Service>(some: Record<string, Service>) =>
      Object.entries(some).filter(([name]) => used.has(name));
    const fileServices = inUse({
      files: { use: "files", root: project, writeGit: given.writeGit },
      host: { use: "files", root: "/" },
      git: { use: "files", root: "/", writeGit: true },
    });
    const places: Places = {
      project,
      roots: Object.fromEntries(fileServices.map(([name, { root }]) => [name, root])),
      kinds: { "web-named": "web" },
      toolsets: joined("toolsets"),
    };
    const services = {
      ...Object.fromEntries([...fileServices, ...inUse(webServices(settings))]),
      ...{ shell: { use: "shell" }, search: { use: "search" }, pdf: { use: "pdf", ...settings.pdf } },
      ...added,
    };
    return { places, services };
  }

  return {
    ...{ grants, compose, fileGrants, askOfFiles, askOfWeb, asksToSpawn, skillFolders },
    preview: askOfFiles.length > 0 ? read : undefined,
    variables: joined("variables"),
    modules: new Map(around.tools.map((tool) => [tool.module, tool])),
    programs: codeProgram,
    commands: { toolchains: settings.toolchains, env: settings.env, limits: settings.commandLimits },
  };
}
