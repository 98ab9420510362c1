/** The files in deploy/, and the programs of a server that check them. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { findTool } from "../../runtime/host.ts";
import { repository } from "./project.ts";

export const shipped = (name) => readFileSync(join(repository, "deploy", name), "utf8");

/** An ordinary user's PATH may lack sbin. */
export function prerequisite(name, debianPackage) {
  const found = findTool(name) ?? findTool(name, join("/usr/sbin", name));
  if (!found) throw new Error(`this test needs ${name}. Run: apt install ${debianPackage}`);
  return found;
}

/** Each text must be there, so that a test cannot drift from the file. */
export function replaced(text, replacements) {
  for (const old of Object.keys(replacements)) expect(text).toContain(old);
  return Object.entries(replacements).reduce((now, [old, next]) => now.replace(old, next), text);
}
