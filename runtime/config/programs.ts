import { dirname } from "node:path";
import { closest } from "fastest-levenshtein";
import type * as z from "zod";
import { type ScriptSettings, type Step, stepSchemas } from "../../agents/script/interface.ts";
import { type Document, type KeyPath, openDocument } from "./document.ts";
import { type Declared, existing, faultUse } from "./reading.ts";
import { commandProgram, isModulePath, moduleProgram, scriptOutline, scriptProgram } from "./schema.ts";

const verbs = Object.keys(stepSchemas) as (keyof typeof stepSchemas)[];

function readStep(script: Document, entry: Record<string, unknown>, at: KeyPath): Step | undefined {
  const given = verbs.filter((verb) => verb in entry);
  const [verb] = given;
  if (verb && given.length === 1) {
    const step = script.check(stepSchemas[verb] as z.ZodType<Step>, entry, at);
    if (!step || !("readHostFile" in step)) return step;
    // A file that is not on the host either would prove nothing.
    const path = existing(script, [...at, verb], dirname(script.file), step.readHostFile, "file");
    return { ...step, readHostFile: path };
  }

  const known = new Set(Object.values(stepSchemas).flatMap((schema) => Object.keys(schema.shape)));
  const stray = Object.keys(entry).find((key) => !known.has(key));
  const rule = `step has exactly one of ${verbs.join(", ")}`;
  if (stray)
    script.fault(
      [...at, stray],
      `unknown key "${stray}". Did you mean "${closest(stray, verbs)}"? A ${rule}`,
    );
  else script.fault(at, `a ${rule}`);
  return undefined;
}

export function readScript(file: string): ScriptSettings {
  const script = openDocument(file);
  const entries = script.check(scriptOutline, script.value, [])?.steps ?? [];
  const steps = entries.flatMap((entry, index) => readStep(script, entry, ["steps", index]) ?? []);
  script.throwFaults();
  return { steps };
}

export function readProgram(
  document: Document,
  base: string,
  name: string,
  entry: Record<string, unknown>,
): (Declared & { script?: string }) | undefined {
  const at = ["programs", name];
  const bare = { at, mounts: [], folders: {} };
  if (entry.use === "script") {
    const program = document.check(scriptProgram, entry, at);
    return (
      program && {
        ...bare,
        ...program,
        script: existing(document, [...at, "script"], base, program.script, "file"),
      }
    );
  }
  if (entry.use === "command") {
    const settings = document.check(commandProgram, entry, at);
    return settings && { ...bare, use: settings.use, settings, isolation: "front", limits: {} };
  }
  if (typeof entry.use === "string" && isModulePath(entry.use)) {
    const program = document.check(moduleProgram, entry, at);
    return (
      program && {
        ...bare,
        ...program,
        module: existing(document, [...at, "use"], base, program.use, "file"),
      }
    );
  }
  faultUse(document, at, entry, ["script", "command"]);
  return undefined;
}
