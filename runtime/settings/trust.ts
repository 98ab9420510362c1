/** A project's settings are repository text. They count only while their digest is one that the person has trusted. */

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { sha256 } from "../../kernel/audit/payload.ts";
import { readText } from "../config/document.ts";
import { whyAbsent } from "../config/misnamed.ts";
import { shown } from "../places.ts";
import { readRecord, writeRecord } from "../state-record.ts";
import { keyFilesOf, projectSettingsFile, readSettings } from "./file.ts";
import { askSchema, type Settings } from "./schema.ts";

const trustSchema = z.strictObject({
  v: z.literal(1),
  project: z.string(),
  digest: z.string(),
  /** What the trusted text held back. An edit to the file must not lift that in silence. */
  except: z.array(z.string()),
  ask: askSchema,
});

const recordOf = (stateFolder: string, project: string) =>
  join(stateFolder, "trust", `${sha256(project)}.json`);

const readTrust = (stateFolder: string, project: string) =>
  readRecord(recordOf(stateFolder, project), trustSchema);

export const isTrusted = (stateFolder: string, project: string, text: string): boolean =>
  readTrust(stateFolder, project)?.digest === sha256(text);

/** What the project's file contributes. One that is not trusted is not even parsed. */
export function trustedSettings(
  stateFolder: string,
  project: string,
  warn: (message: string) => void,
): Settings {
  const file = projectSettingsFile(project);
  const trust = readTrust(stateFolder, project);
  if (!trust) {
    if (existsSync(file)) warn(`${shown(file)} is ignored until you have read it and run: nucleus trust`);
    const mistake = whyAbsent(file);
    if (mistake) warn(mistake);
    return {};
  }
  if (existsSync(file)) {
    const text = readText(file);
    if (sha256(text) === trust.digest) return readSettings(file, project, text);
    warn(
      `${shown(file)} has changed, so only its earlier except and ask rules hold. Read it, and run: nucleus trust`,
    );
  } else
    warn(`${shown(file)} is gone, but its except and ask rules hold until you run: nucleus trust --revoke`);
  return { grants: { except: trust.except }, ask: trust.ask };
}

/** Reads and checks the project's file. `accept` then trusts that very text. */
export function offerTrust(
  stateFolder: string,
  project: string,
  text = readText(projectSettingsFile(project)),
) {
  const settings = readSettings(projectSettingsFile(project), project, text);
  const digest = sha256(text);

  function accept(): void {
    const except = [
      ...(settings.grants?.except ?? []),
      ...keyFilesOf(settings, projectSettingsFile(project)),
    ];
    const trust: z.infer<typeof trustSchema> = { v: 1, project, digest, except, ask: settings.ask ?? {} };
    writeRecord(recordOf(stateFolder, project), trust);
  }
  return { settings, digest, accept };
}

export const withdrawTrust = (stateFolder: string, project: string): void =>
  rmSync(recordOf(stateFolder, project), { force: true });
