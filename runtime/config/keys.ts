/** The keys that a built-in service alone may have. */
import { resolve } from "node:path";
import { isSystemPath } from "../../kernel/sandbox/view.ts";
import type { KeySource } from "../../sdk/builtin.ts";
import { contains, realPath, shown } from "../places.ts";
import { type Document, type KeyPath, readText } from "./document.ts";
import { passedVariable } from "./reading.ts";

export interface Keys {
  values: Record<string, string>;
  /** Each file by the name that was written, and by its real path. */
  files: string[];
  variables: string[];
}

/** As it is written in a shell or a `.env`. */
const dressed = /^(["']).*\1$|^[A-Z\d_]*(KEY|TOKEN)=[^=]/;

export function readKeys(document: Document, base: string, service: KeyPath, sources: KeySource[]): Keys {
  const keys: Keys = { values: Object.create(null), files: [], variables: [] };
  for (const { name, at: inner, keyEnv, keyFile, anyText } of sources) {
    const at = [...service, ...inner];
    if (keyEnv && keyFile) document.fault(at, 'give "keyEnv" or "keyFile", and not both');
    let text: string | undefined;
    if (keyFile) {
      const file = resolve(base, keyFile);
      keys.files.push(file, realPath(file));
      if (isSystemPath(realPath(file)))
        document.fault([...at, "keyFile"], "every sandbox can read the system folders. Move the key");
      text = readText(file, "Name a file that holds only the key");
    } else if (keyEnv) {
      keys.variables.push(keyEnv);
      text = passedVariable(document, [...at, "keyEnv"], keyEnv);
    }
    if (text === undefined) continue;
    keys.values[name] = anyText && keyEnv ? text : text.trim();
    // A header with anything else in it fails with an error that quotes it.
    if (!anyText && (!/^[!-~]+$/.test(text.trim()) || dressed.test(text.trim()))) {
      const source = keyFile ? shown(resolve(base, keyFile)) : keyEnv;
      document.fault(
        at,
        `${source} must hold the key alone, as one word of ASCII, with no quotes or NAME= around it`,
      );
    }
  }
  return keys;
}

/** What every command gets must include no key. */
export function keepFromCommands(
  document: Document,
  keys: Keys[],
  { toolchains, env }: { toolchains: string[]; env: string[] },
): void {
  for (const [index, name] of env.entries()) {
    if (keys.some(({ variables }) => variables.includes(name)))
      document.fault(["commands", "env", index], `${name} holds a service's key, which no command may have`);
  }
  for (const [index, folder] of toolchains.entries()) {
    const file = keys.flatMap(({ files }) => files).find((path) => contains(folder, path));
    if (file) document.fault(["commands", "toolchains", index], `this holds the key ${shown(file)}. Move it`);
  }
}
