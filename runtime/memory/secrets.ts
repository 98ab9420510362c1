/** Masks what goes into a memory, or to the model that extracts it. */
import { readText } from "../config/document.ts";
import { maskerWithKeys } from "../secrets/keys.ts";
import { keyVariablesOf } from "../settings/file.ts";
import { keyVariable } from "../settings/models.ts";
import type { Around } from "./place.ts";

/** secretlint knows vendors' tokens. People also just say a password, and a memory outlives its conversation. */
const labelled =
  /((?:pass(?:word|wd|phrase)|secret|token|(?:api|access|private)[ _-]?key)(?:_\w{1,30})?["'`*]{0,2}(?: {0,3}[:=] {0,3}|(?: (?:for|of|to)(?: \S{1,40}){1,4}?)? is:? )["'`]?|\bBearer )(?!\[masked)([^\s"'`]{5,}[^\s"'`.,;])/gi;
const prefixed = /\bsk-(?=[\w-]{0,200}\d)[\w-]{20,}/g;

/** Prose, a variable's name, a path and a plain number say where a secret is, or what it is like. */
function couldBeSecret(label: string, value: string): boolean {
  if (/^([$<{~/]|\.\/|process\.env|os\.environ|[A-Z]+(_[A-Z]+)+$)/.test(value)) return false;
  if (/pass/i.test(label) && /[=:"'`] *$/.test(label)) return true;
  return /\d/.test(value) ? /pass/i.test(label) || /[a-z]/i.test(value) : value.length >= 20;
}

function keyIn(file: string): string | undefined {
  try {
    return readText(file);
  } catch {
    // A key that cannot be read is reported by whatever needs it.
    return undefined;
  }
}

export type MaskText = (text: string) => Promise<string>;

export async function maskerFor({ settings, keyFiles }: Around): Promise<MaskText> {
  const variables = [keyVariable, ...keyVariablesOf(settings)];
  const mask = await maskerWithKeys([...variables.map((name) => process.env[name]), ...keyFiles.map(keyIn)]);
  return async (text) =>
    (await mask(text))
      .replace(prefixed, "[masked: key]")
      .replace(labelled, (whole, label, value) =>
        couldBeSecret(label, value) ? `${label}[masked: secret]` : whole,
      );
}
