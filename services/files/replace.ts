import { Buffer } from "node:buffer";
import { NucleusError } from "../../sdk/errors.ts";

// Latin-1 maps bytes to characters one to one, so all that is not replaced is kept, whatever its encoding.
const asBytes = (text: string) => Buffer.from(text).toString("latin1");
const withLf = (text: string) => text.replaceAll("\r\n", "\n");

/** Where an index into the text with LF endings falls in the original. */
function originalIndex(text: string, lfIndex: number): number {
  let index = lfIndex;
  for (let at = text.indexOf("\r\n"); at !== -1 && at < index; at = text.indexOf("\r\n", at + 2)) index++;
  return index;
}

/** Knuth, Morris and Pratt's search, because `indexOf` can be made quadratic, and this service is shared. */
function onlyMatch(text: string, wanted: string): number {
  const fallback = new Int32Array(wanted.length + 1);
  const advance = (matched: number, unit: number) => {
    let length = matched;
    while (length > 0 && wanted.charCodeAt(length) !== unit) length = fallback[length] ?? 0;
    return wanted.charCodeAt(length) === unit ? length + 1 : 0;
  };
  for (let index = 1; index < wanted.length; index++) {
    fallback[index + 1] = advance(fallback[index] ?? 0, wanted.charCodeAt(index));
  }

  let found: number | undefined;
  for (let index = 0, matched = 0; index < text.length; index++) {
    matched = advance(matched, text.charCodeAt(index));
    if (matched < wanted.length) continue;
    if (found !== undefined) {
      throw new NucleusError(
        "invalid",
        '"old" occurs in it more than once: include more of the lines around it',
      );
    }
    found = index + 1 - matched;
  }
  if (found === undefined) throw new NucleusError("not_found", '"old" does not occur in it');
  return found;
}

/**
 * Replaces the one occurrence of `old`. Unless `old` spells out a CR, its LF matches either line ending,
 * and the new lines take the endings of those that they replace.
 */
export function replaceOnce(content: Buffer, oldText: string, newText: string): Buffer {
  const text = content.toString("latin1");
  const old = asBytes(oldText);
  let replacement = asBytes(newText);
  let start: number;
  let end: number;

  if (old.includes("\r")) {
    start = onlyMatch(text, old);
    end = start + old.length;
  } else {
    const at = onlyMatch(withLf(text), old);
    start = originalIndex(text, at);
    end = originalIndex(text, at + old.length);
    const endings = text.slice(start, end).match(/\r?\n/g) ?? [];
    const nearest = text.includes("\n", end) ? text.indexOf("\n", end) : text.lastIndexOf("\n");
    const usual = endings.at(-1) ?? (text[nearest - 1] === "\r" ? "\r\n" : "\n");
    let line = 0;
    replacement = replacement.replace(/\r?\n/g, (given) => {
      const replaced = endings[line++] ?? usual;
      return given === "\n" ? replaced : given;
    });
  }
  return Buffer.from(text.slice(0, start) + replacement + text.slice(end), "latin1");
}
