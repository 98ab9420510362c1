/** A small JSON file in the state folder. */
import { dirname } from "node:path";
import type * as z from "zod";
import { replaceFile } from "../sdk/disk.ts";
import { ifPossible, messageOf } from "../sdk/errors.ts";
import { openDocument } from "./config/document.ts";
import { makePrivateFolder } from "./disk.ts";
import { SetupError } from "./errors.ts";
import { isAbsent } from "./places.ts";

/** Gives nothing if there is none. One that is damaged, or cannot be reached, is a `SetupError`. */
export function readRecord<Shape>(file: string, schema: z.ZodType<Shape>): Shape | undefined {
  if (ifPossible(() => isAbsent(file))) return undefined;
  const document = openDocument(file);
  const record = document.check(schema, document.value, []);
  document.throwFaults();
  return record;
}

export function writeRecord(file: string, record: object): void {
  try {
    makePrivateFolder(dirname(file));
    replaceFile(file, `${JSON.stringify(record)}\n`, { mode: 0o600 });
  } catch (error) {
    throw new SetupError(`the state folder cannot be written: ${messageOf(error)}`);
  }
}
