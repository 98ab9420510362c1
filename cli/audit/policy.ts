import { resolve } from "node:path";
import { suggest } from "../../review/policy/suggest.ts";
import { type Difference, type WhatIf, whatIf } from "../../review/policy/whatif.ts";
import { findRun } from "../../review/runs.ts";
import { openDocument } from "../../runtime/config/document.ts";
import { shown } from "../../runtime/places.ts";
import { createMasker } from "../../runtime/secrets/mask.ts";
import { counted, inert, print, printJson, say } from "../text.ts";
import { clearProgress, progress, warnIfUnsealed } from "./output.ts";

/** Standard output holds the composition alone, so that it can be saved and used. */
export async function suggestCommand(dir: string): Promise<number> {
  const folder = findRun(dir);
  const mask = await createMasker();
  const masked = new Set<string>();
  const suggestion = await mask(
    suggest(folder, progress("replaying", folder)),
    ({ path: [part, ...path] }) => {
      if (part === "composition") masked.add(path.join("."));
    },
  );
  clearProgress();
  printJson(suggestion.composition);
  for (const change of suggestion.changes) say(inert(change));
  if (suggestion.changes.length === 0) say("the run needed all that its composition grants.");
  for (const field of masked)
    say(inert(`${field} held a secret, and is masked. Put it back before you use this.`));
  say(inert(`to run it, save it in the folder of the run's own composition: ${shown(suggestion.folder)}`));
  warnIfUnsealed(suggestion);
  return 0;
}

const lineOf = ({ id, process, op, target, code, reason }: Difference) =>
  `  ${id ?? "-"}  ${process}  ${op} ${target}${reason ? `: ${reason}` : ""}${code ? ` [${code}]` : ""}`;

function describe(config: string, { allowed, refused, asked, changed, loosened, notes }: WhatIf): string[] {
  const section = (title: string, calls: Difference[]) =>
    calls.length > 0 ? ["", title, ...calls.map(lineOf)] : [];
  const calls = refused.filter(({ id }) => id).length;
  const grants = refused.length > calls ? `, and ${counted(refused.length - calls, "later grant")}` : "";
  return [
    `${config} would have refused ${calls || "none"} of the ${counted(allowed, "call")} that the run allowed${grants}.`,
    ...section("Refused", refused),
    ...section("Would have waited for approval", asked),
    ...section("Would have run with other mounts, hosts or limits", changed),
    ...section("Refused in the run, and now allowed", loosened),
    ...notes.flatMap((note) => ["", `Note: ${note}.`]),
  ];
}

export async function whatIfCommand(
  dir: string,
  flags: { config: string; json?: boolean; check?: boolean },
): Promise<number> {
  const folder = findRun(dir);
  const other = openDocument(resolve(flags.config));
  const mask = await createMasker();
  const found = await mask(whatIf(folder, other, progress("replaying", folder)));
  const ok = !flags.check || found.refused.length === 0;
  clearProgress();
  if (flags.json) printJson({ ok, ...found });
  else print(describe(flags.config, found).map(inert).join("\n"));
  warnIfUnsealed(found);
  return ok ? 0 : 1;
}
