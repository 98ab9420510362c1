/** A file or a path that is not quite as it was meant, and so would count as absent with nothing said. */
import { existsSync, readlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { ifPossible } from "../../sdk/errors.ts";
import { nearNames } from "../../sdk/saved.ts";
import { SetupError } from "../errors.ts";
import { shown } from "../places.ts";

export const linkTarget = (path: string): string | undefined => ifPossible(() => readlinkSync(path));

/** Of a file that is not there: the cause and the cure, if someone seems to have meant it to be. */
export function whyAbsent(file: string): string | undefined {
  if (existsSync(file)) return undefined;
  if (linkTarget(file) !== undefined)
    return `${shown(file)} is a link that leads nowhere. Mend it, or remove it`;
  const near = nearNames(basename(file))
    .map((name) => join(dirname(file), name))
    .find(existsSync);
  return near && `${shown(near)} is not read under that name. Rename it to ${basename(file)}`;
}

/** For a file that may be left out. Throws a `SetupError` if it is absent by a mistake. */
export function isWritten(file: string): boolean {
  const why = whyAbsent(file);
  if (why) throw new SetupError(why);
  return existsSync(file);
}

/** Advice, if `written` names nothing in `base`, and a path that looks the same does. */
export function lookalikeAdvice(base: string, written: string): string | undefined {
  const tidy = written
    .replaceAll("\\", "/")
    .replace(/\p{Zs}/gu, " ")
    .replace(/[\u200b\ufeff]/g, "")
    .trim();
  const others = [written, tidy].flatMap((one) => [one, one.normalize("NFC"), one.normalize("NFD")]);
  const found = [...new Set(others)].find((one) => one && existsSync(resolve(base, one)));
  if (found === undefined || found === written) return undefined;
  const spelt = (path: string) =>
    JSON.stringify(path).replace(/[^ -~]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `${spelt(written)} names nothing, but looks like ${spelt(found)}, which is there. Write that`;
}
