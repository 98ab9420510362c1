/** Exact texts that must not leave the process: the server's own keys, and the paths of the host. */
import { randomBytes } from "node:crypto";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { cacheFolder, configFolder, inPackage, realPath } from "../../places.ts";
import { maskedKey } from "../../secrets/keys.ts";
import { mapText } from "../../secrets/mask.ts";
import { keyFilesOf } from "../../settings/file.ts";
import { asInJson, keysIn } from "../keys.ts";
import type { Assignment } from "../runs/protocol.ts";
import { serverFolderOf } from "./isolation.ts";

type Around = Pick<Assignment, "places" | "settings">;

function aliasesOf({ places, settings }: Around): [path: string, alias: string][] {
  return [
    [homedir(), "[home]"],
    [dirname(dirname(process.execPath)), "[node]"],
    [inPackage("").replace(/\/$/, ""), "[nucleus]"],
    [cacheFolder(), "[cache]"],
    [configFolder(), "[config]"],
    ...keyFilesOf(settings).map((file): [string, string] => [file, "[key file]"]),
    [serverFolderOf(places), "[server]"],
    [places.state, "[state]"],
    [join(places.state, "runs"), "[records]"],
    [join(places.folder, "scratch"), "[scratch]"],
    [places.files, "[project]"],
  ];
}

export type Literals = ReturnType<typeof literalsOf>;

export function literalsOf(assignment: Around) {
  const { settings } = assignment;
  const standIns = new Map<string, { standIn: string; pattern: string; form?: string }>();
  for (const [written, standIn] of aliasesOf(assignment)) {
    const plain = [written, realPath(written)];
    for (const path of plain.flatMap((one) => [one, encodeURI(one)])) {
      // Every sandbox has these, so they say nothing of the host.
      if (/^\/(usr(\/local)?)?$/.test(path)) continue;
      const isShort = path.lastIndexOf("/") === 0;
      const isEncoded = !plain.includes(path);
      // A target of the service whose root is "/" has no first slash.
      for (const text of isShort ? [path] : [path, path.slice(1)]) {
        const start = isShort || text !== path ? "(?<![\\w./-])" : "";
        const form = (isEncoded ? ", URL-encoded" : "") + (text === path ? "" : ", with no first slash");
        standIns.set(text, { standIn, form, pattern: `${start}${RegExp.escape(text)}(?![\\w-])` });
      }
    }
  }
  for (const key of keysIn(settings))
    for (const text of [key, asInJson(key)])
      standIns.set(text, { standIn: maskedKey, pattern: RegExp.escape(text) });

  const longestFirst = [...standIns].sort(([a], [b]) => b.length - a.length);
  const any = new RegExp(longestFirst.map(([, { pattern }]) => pattern).join("|"), "g");
  const inText = (text: string) => text.replace(any, (found) => standIns.get(found)?.standIn ?? maskedKey);

  /**
   * For a call that a person is to approve, so no two calls may look alike. Each literal gets a stand-in of its own, with a
   * tag that is drawn after the call was written. A model can therefore write nothing that passes for one.
   */
  function exact<Call extends object>(call: Call): Call & { standIns?: string[] } {
    const tag = randomBytes(4).toString("hex");
    const given = new Map<string, string>();
    function standInFor(found: string): string {
      const { standIn = maskedKey, form = "" } = standIns.get(found) ?? {};
      const own = given.get(found) ?? `${standIn.slice(0, -1)}${form} #${tag}-${given.size + 1}]`;
      given.set(found, own);
      return own;
    }
    const shown = mapText(call, (text) => text.replace(any, standInFor)) as Call;
    return given.size > 0 ? { ...shown, standIns: [...given.values()] } : shown;
  }

  return {
    inText,
    exact,
    /** Takes JSON data. */
    replace: <Value>(value: Value): Value => mapText(value, inText) as Value,
    /** The latest place, at or before `cut`, that parts none of them, whatever text may follow. */
    safeCut(text: string, cut: number): number {
      for (const [literal] of longestFirst) {
        const from = Math.max(0, cut - literal.length + 1);
        for (let at = text.indexOf(literal.charAt(0), from); at >= 0 && at < cut; ) {
          if (literal.startsWith(text.slice(at, at + literal.length))) return at;
          at = text.indexOf(literal.charAt(0), at + 1);
        }
      }
      return cut;
    },
  };
}
