/** An exploration's folder. Agents can write in or around it, so no link on the way is followed. */
import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { walk } from "../../kernel/sandbox/command/walk.ts";
import { inFolder } from "../folders.ts";
import type { Setup } from "./state.ts";

export const membersFolder = ({ folder }: Setup): string => join(folder, "members");
export const reportFile = ({ folder }: Setup): string => join(folder, "report.md");
export const problemFile = ({ folder }: Setup): string => join(folder, "problem.txt");

export function makeFolder(folder: string): void {
  if (walk(folder, ({ complete }) => complete)) return inFolder(folder, () => {});
  makeFolder(dirname(folder));
  inFolder(dirname(folder), (opened) => mkdirSync(`${opened}/${basename(folder)}`, { recursive: true }));
}

/** Whole or not at all. */
export function writeWhole(file: string, text: string): void {
  makeFolder(dirname(file));
  inFolder(dirname(file), (opened) => {
    const draft = `${opened}/.${randomUUID()}`;
    try {
      writeFileSync(draft, text, { flag: "wx" });
      renameSync(draft, `${opened}/${basename(file)}`);
    } finally {
      rmSync(draft, { force: true });
    }
  });
}
