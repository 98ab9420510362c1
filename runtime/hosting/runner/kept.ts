/** What an attempt leaves on the disk for the next. A bookmark would be lost with a server that is killed. */
import { join } from "node:path";
import * as z from "zod";
import { readRecord, writeRecord } from "../../state-record.ts";
import { keptFolderOf } from "../places.ts";
import type { Assignment } from "../runs/protocol.ts";

type Place = Pick<Assignment, "places" | "run">;

function keptAs<Value>({ places, run }: Place, name: string, schema: z.ZodType<Value>) {
  const file = join(keptFolderOf(places, run), `${name}.json`);
  const stored = z.strictObject({ v: z.literal(1), value: schema });
  return {
    read: (): Value | undefined => readRecord(file, stored)?.value,
    write: (value: Value): void => writeRecord(file, { v: 1, value }),
  };
}

const revocationSchema = z.strictObject({ holder: z.string(), name: z.string(), by: z.string() });
export type Revocation = z.infer<typeof revocationSchema>;

export const keptRevocations = (place: Place) => keptAs(place, "revoked", z.array(revocationSchema));

/** How far the work's own store had come when it was handed this message. */
export const keptMark = (place: Place, message: number) => keptAs(place, `message-${message}`, z.int());
