/** `--run-dir`. It is made beside its place and then moved, so it is there whole or not at all. */

import { cpSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../sdk/errors.ts";
import { makeFolder } from "../disk.ts";
import { SetupError } from "../errors.ts";
import { requireNewFolder } from "../new-folder.ts";
import { shown } from "../places.ts";
import type { Answer, AnswerEvent } from "./types.ts";

const draftBeside = (folder: string) => mkdtempSync(join(dirname(folder), ".nucleus-ask-"));

/** Before any token is spent. */
export function requireRunDir(given: string): string {
  const folder = requireNewFolder(given);
  try {
    makeFolder(dirname(folder));
    rmSync(draftBeside(folder), { recursive: true });
  } catch (error) {
    throw new SetupError(`${shown(folder)} cannot be made: ${messageOf(error)}`);
  }
  return folder;
}

export function writeRunDir(folder: string, answer: Answer, events: AnswerEvent[]): void {
  const draft = draftBeside(folder);
  try {
    cpSync(answer.out, join(draft, "records"), { recursive: true });
    writeFileSync(join(draft, "result.json"), `${JSON.stringify(answer, null, 2)}\n`);
    writeFileSync(
      join(draft, "events.jsonl"),
      events.map((event) => `${JSON.stringify({ v: 1, ...event })}\n`).join(""),
    );
    if (answer.answer !== undefined) writeFileSync(join(draft, "answer.md"), `${answer.answer}\n`);
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
