/** Each part of a policy: its name for a person, and where it lies. The server judges the values. */
import type { Ceiling, Policy } from "../../../runtime/hosting/projects/shapes.ts";

type Place =
  | [Exclude<keyof Policy, "ceiling">]
  | ["ceiling", Exclude<keyof Ceiling, "grants" | "ask">]
  | ["ceiling", "grants", keyof NonNullable<Ceiling["grants"]>]
  | ["ceiling", "ask", keyof NonNullable<Ceiling["ask"]>];

export interface PolicyField {
  label: string;
  place: Place;
  /** `lines` are names and paths, which may hold spaces and commas. `words` are ops. */
  form: "lines" | "words" | "count" | "mebibytes" | [label: string, value?: boolean | string][];
  /** What holds if it is left out. */
  unset?: string;
}

const grant = (key: keyof NonNullable<Ceiling["grants"]>): Place => ["ceiling", "grants", key];
const asks = (key: keyof NonNullable<Ceiling["ask"]>, label: string): PolicyField => ({
  ...{ label, place: ["ceiling", "ask", key], form: "words", unset: "none" },
});

export const policySections: { title: string; about: string; hint: string; fields: PolicyField[] }[] = [
  {
    title: "People and disk",
    about: "An approver may approve the calls of their own runs too, and so may any operator.",
    hint: "One name on each line.",
    fields: [
      { label: "Approvers", place: ["approvers"], form: "lines", unset: "only operators" },
      { label: "Disk quota", place: ["quotaBytes"], form: "mebibytes" },
    ],
  },
  {
    title: "Ceiling",
    about: "The most that a run here can hold. A run may ask for less, and never for more.",
    hint: "One entry on each line. Among hosts, a full stop is every public one.",
    fields: [
      {
        label: "The project’s files",
        place: ["ceiling", "readOnly"],
        form: [["read and change"], ["read only", true]],
      },
      {
        label: "Its .git folder",
        place: grant("writeGit"),
        form: [["never changed"], ["may be changed", true]],
      },
      { label: "Tokens for one run", place: grant("tokens"), form: "count", unset: "the server’s limit" },
      {
        ...{ label: "Plugins", place: grant("plugins") },
        form: [["none"], ["each start waits for approval", true], ["start freely", "allow"]],
      },
      { label: "Hidden paths", place: grant("except"), form: "lines", unset: "only .env files" },
      { label: "More paths to read", place: grant("read"), form: "lines", unset: "none" },
      { label: "More paths to change", place: grant("write"), form: "lines", unset: "none" },
      { label: "Hosts to read pages from", place: grant("fetch"), form: "lines", unset: "none" },
      { label: "Hosts that commands reach too", place: grant("hosts"), form: "lines", unset: "none" },
      { label: "Models", place: ["ceiling", "models"], form: "lines", unset: "all of the server’s" },
      { label: "The operator’s tools", place: ["ceiling", "tools"], form: "lines", unset: "none" },
    ],
  },
  {
    title: "What waits for approval",
    about:
      "These calls wait in the inbox until an approver decides. So does a command that could change files, if changes to files do.",
    hint: "Write all, changes, or the names of ops.",
    fields: [
      ...[asks("files", "Files"), asks("shell", "Commands"), asks("search", "Search"), asks("web", "Web")],
      ...[asks("pdf", "PDF"), asks("model", "Model"), asks("kernel", "Subagents")],
    ],
  },
];

type Tree = Record<string, unknown>;

export const valueAt = (policy: Policy, place: Place): unknown =>
  place.reduce<unknown>((within, key) => (within as Tree | undefined)?.[key], policy);

/** As it stands in its field. */
export function textOf(policy: Policy, { place, form }: PolicyField): string {
  const value = valueAt(policy, place);
  if (Array.isArray(form)) return form.find(([, option]) => option === (value || undefined))?.[0] ?? "";
  if (Array.isArray(value)) return value.join(form === "lines" ? "\n" : ", ");
  return value === undefined ? "" : String(form === "mebibytes" ? Number(value) / 2 ** 20 : value);
}

function parsed({ place, form }: PolicyField, text: string): unknown {
  if (Array.isArray(form)) return form.find(([label]) => label === text)?.[1];
  if (form === "mebibytes") return Math.round(Number(text) * 2 ** 20);
  if (form === "count") return text === "" ? undefined : Number(text);
  const entries = text.split(form === "lines" ? "\n" : /[\s,]+/).flatMap((entry) => entry.trim() || []);
  return entries.length > 0 || place[0] === "approvers" ? entries : undefined;
}

/** Only the parts that were edited, since a new ceiling stops live runs. What has no field here stays. */
export function patchOf(policy: Policy, edits: Map<PolicyField, string>): Partial<Policy> {
  const patch: Tree = {};
  for (const [field, text] of edits) {
    if (text === textOf(policy, field)) continue;
    const [top] = field.place;
    patch[top] ??= structuredClone(policy[top]);
    let within = patch;
    for (const key of field.place.slice(0, -1)) {
      within[key] ??= {};
      within = within[key] as Tree;
    }
    within[field.place.at(-1) ?? top] = parsed(field, text);
  }
  return patch;
}
