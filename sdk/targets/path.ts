import { NucleusError } from "../errors.ts";

/** Purely textual: where links lead is for the service to check. */
export function normalisePath(raw: string): string {
  if (raw.startsWith("/")) throw new NucleusError("denied", "an absolute path is outside every grant");
  const segments: string[] = [];
  for (const segment of raw.split("/")) {
    if (segment === "" || segment === ".") continue;
    if (segment !== "..") segments.push(segment);
    else if (segments.pop() === undefined) throw new NucleusError("denied", '".." leads above the root');
  }
  return segments.join("/") || ".";
}

/** By whole segments: `work` covers `work/a`, and does not cover `work-old`. */
export const pathCovers = (outer: string, inner: string): boolean =>
  inner.startsWith(outer) && (inner.length === outer.length || inner[outer.length] === "/");

/** Both are absolute. A folder contains itself. */
export const contains = (folder: string, path: string): boolean => folder === "/" || pathCovers(folder, path);
