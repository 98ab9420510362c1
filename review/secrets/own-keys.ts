/** Whether records that are to leave as they are hold one of the keys that their host was given. */
import { join } from "node:path";
import { shortestKey } from "../../runtime/secrets/own-keys.ts";
import { Lines } from "../lines.ts";

const asInJson = (text: string) => JSON.stringify(text).slice(1, -1);

/** A preview can end in the middle of a key, and is JSON within JSON. */
function createTest(key: string): (line: Buffer) => boolean {
  const spellings = [asInJson(key), asInJson(asInJson(key))];
  return (line) =>
    spellings.some((whole) => {
      const start = whole.slice(0, shortestKey);
      for (let at = line.indexOf(start); at >= 0; at = line.indexOf(start, at + 1)) {
        const found = line.toString("utf8", at, at + Buffer.byteLength(whole));
        if (whole.startsWith(found.replace(/(?<!\\)".*/s, ""))) return true;
      }
      return false;
    });
}

/** Gives the first of `paths` that does. */
export function fileWithKey(folder: string, paths: string[], keys: string[]): string | undefined {
  const tests = keys.map(createTest);
  const holdsKey = (line: Buffer) => tests.some((test) => test(line));
  return (tests.length > 0 ? paths : []).find((path) => {
    const lines = new Lines(join(folder, path));
    return lines[Symbol.iterator]().some(holdsKey) || holdsKey(lines.rest);
  });
}
