/** A tool holds keys and hosts that agents do not, so code of it that lies where they write counts only by digest. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { sha256 } from "../../kernel/audit/payload.ts";
import { readRecord, writeRecord } from "../state-record.ts";

type Place = { stateFolder: string; project: string };

const recordSchema = z.strictObject({ v: z.literal(1), project: z.string(), digests: z.array(z.string()) });
const recordOf = ({ stateFolder, project }: Place) =>
  join(stateFolder, "trust", `${sha256(project)}.tools.json`);

export const trustedCode = (place: Place): string[] =>
  readRecord(recordOf(place), recordSchema)?.digests ?? [];

export const trustCode = (place: Place, digests: string[]): void =>
  writeRecord(recordOf(place), { v: 1, project: place.project, digests });

export const distrustCode = (place: Place): void => rmSync(recordOf(place), { force: true });
