/** What a ceiling may say, given the operator's settings and the other projects. */
import { basename } from "node:path";
import { suggest } from "../../config/document.ts";
import { toolsOf } from "../../settings/ceiling.ts";
import type { Base } from "../base.ts";
import { placesOf } from "../places.ts";
import { faultOf, shownBy, writableOutside } from "./paths.ts";
import type { Ceiling, Project } from "./shapes.ts";

type Ceiled = Pick<Project, "name" | "ceiling">;

/** Of the paths that its runs are shown. Links can change, so this is asked again for each run. */
export function pathFaults(base: Base, { name, ceiling }: Ceiled, others: Ceiled[]): string[] {
  const { root, settings } = base;
  const { files } = placesOf(root, name);
  const shown = shownBy({ ...settings, grants: ceiling.grants });
  if (shown.length === 0) return [];
  const writable = [
    ...writableOutside(shown, files),
    ...others.flatMap((other) =>
      other.name === name
        ? []
        : writableOutside(shownBy({ grants: other.ceiling.grants }), placesOf(root, other.name).files),
    ),
  ];
  return shown.flatMap((one) => {
    const fault = faultOf(one, files, base, writable);
    return fault ? `"${one.written}" ${fault}.` : [];
  });
}

/** A misspelt name would take a model or a tool away in silence. */
export function nameFaults({ settings }: Base, { models = [], tools = [], grants }: Ceiling): string[] {
  const unknown = (what: string, names: string[], known: string[]) =>
    names
      .filter((name) => !known.includes(name))
      .map((name) => `the server has no ${what} "${name}". ${suggest(name, known)}`);
  return [
    ...unknown("model", models, Object.keys(settings.models ?? {})),
    ...unknown("tool or MCP server", tools, toolsOf(settings)),
    ...(grants?.except ?? [])
      .filter((path) => /[*?]/.test(basename(path)))
      .map((path) => `grants.except takes paths and no patterns, and has "${path}".`),
  ];
}
