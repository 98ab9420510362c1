import { dirname } from "node:path";
import { closest } from "fastest-levenshtein";
import type * as z from "zod";
import { type ScriptSettings, type Step, stepSchemas } from "../../agents/script/interface.ts";
import { type Document, type KeyPath, openDocument } from "./document.ts";
import { type Declared, existing, faultUse } from "./reading.ts";
import { builtinPrograms, isModulePath, moduleProgram, scriptOutline } from "./schema.ts";

const verbs = Object.keys(stepSchemas) as (keyof typeof stepSchemas)[];

function readStep(script: Document, entry: Record<string, unknown>, at: KeyPath): Step | undefined {
  const given = verbs.filter((verb) => verb in entry);
  const [verb] = given;
  if (verb && given.length === 1) {
    const step = script.check(stepSchemas[verb] as z.ZodType<Step>, entry, at);
    if (step && "call" in step && step.returns && step.background !== undefined)
      script.fault([...at, "returns"], "a background call has no result yet, so this would check nothing");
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

/** What a program's entry says, with nothing looked up on the disk. */
export function checkProgram(document: Document, name: string, entry: Record<string, unknown>) {
  const at = ["programs", name];
  const use = typeof entry.use === "string" ? entry.use : "";
  const builtin = builtinPrograms.get(use);
  if (builtin) {
    const settings = document.check(builtin.schema, entry, at);
    const { isolation = builtin.isolation, limits = {}, script, steps } = settings ?? {};
    if (settings && use === "script" && (script === undefined) === (steps === undefined))
      document.fault([...at, "script"], 'give a file as "script", or its "steps" here, and not both');
    return settings && { at, use, settings, isolation, limits, script };
  }
  if (!isModulePath(use)) return void faultUse(document, at, entry, [...builtinPrograms.keys()]);
  const program = document.check(moduleProgram, entry, at);
  return program && { at, ...program, script: undefined };
}

export function readProgram(
  document: Document,
  base: string,
  name: string,
  entry: Record<string, unknown>,
): (Declared & { script?: string }) | undefined {
  const program = checkProgram(document, name, entry);
  if (!program) return undefined;
  const file = (key: string, written: string) =>
    existing(document, [...program.at, key], base, written, "file");
  const inline = program.use === "script" && (entry.steps as Record<string, unknown>[] | undefined);
  const steps = (inline || []).flatMap(
    (step, index) => readStep(document, step, [...program.at, "steps", index]) ?? [],
  );
  return {
    ...program,
    ...(inline && { settings: { steps } }),
    mounts: [],
    folders: {},
    script: program.script && file("script", program.script),
    module: isModulePath(program.use) ? file("use", program.use) : undefined,
  };
}
