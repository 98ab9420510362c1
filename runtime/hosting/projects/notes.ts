/** A project's memory, as its members read and write it. */

import { forget, overviewOf, writeAs } from "../../memory/by-hand.ts";
import { findEntry } from "../../memory/entries.ts";
import { placeOf } from "../../memory/place.ts";
import { maskerFor } from "../../memory/secrets.ts";
import { openStore, type Store } from "../../memory/store.ts";
import { tidied } from "../../memory/text.ts";
import { keyFilesOf } from "../../settings/file.ts";
import type { Settings } from "../../settings/schema.ts";
import type { ProjectPlaces } from "../places.ts";
import { Refusal } from "../refusal.ts";
import type { Memory, Note } from "./shapes.ts";

export interface Where {
  places: ProjectPlaces;
  settings: Settings;
}

const aroundOf = ({ places, settings }: Where) => ({
  ...{ project: places.files, stateFolder: places.state },
  ...{ settings, files: [], keyFiles: keyFilesOf(settings) },
});

function memoryIn(store: Store): Memory {
  const { entries, enabled, bytes, maxBytes } = overviewOf(store);
  const notes = entries.map(({ id, text, byPerson }): Note => {
    const entry = id === undefined ? undefined : findEntry(store, id);
    const by = entry?.via === "person" ? entry.conversation : undefined;
    return {
      id,
      text,
      byPerson,
      by,
      at: entry && new Date(entry.said).toISOString(),
      citations: entry?.citations ?? 0,
    };
  });
  return { notes, enabled, bytes, maxBytes };
}

function noteIn(store: Store, id: number): Note {
  const note = memoryIn(store).notes.find((one) => one.id === id);
  if (!note) throw new Refusal("not_found", `the project's memory has no note ${id}.`);
  return note;
}

const folded = (text: string) => text.normalize("NFKC").toLowerCase();

/** The notes that have every word of `query`. */
export async function readNotes({ query = "", ...where }: Where & { query?: string }): Promise<Memory> {
  using store = openStore(placeOf(aroundOf(where)));
  const [memory, mask] = [memoryIn(store), await maskerFor(aroundOf(where))];
  const words = folded(query).split(/\s+/);
  // Masked first, or a search could spell out what the mask hides.
  for (const note of memory.notes) note.text = await mask(note.text);
  return {
    ...memory,
    notes: memory.notes.filter(({ text }) => words.every((word) => folded(text).includes(word))),
  };
}

export async function writeNote({
  person,
  text,
  id,
  ...where
}: Where & { person: string; text: string; id?: number }) {
  using store = openStore(placeOf(aroundOf(where)));
  if (!store.place.enabled) throw new Refusal("conflict", "the operator has turned memory off.");
  if (id !== undefined) noteIn(store, id);
  const mask = await maskerFor(aroundOf(where));
  // Tidying can join the halves of a secret, and can part a key from the lines that mark it as one.
  const line = await mask(tidied(await mask(text)));
  if (!line) throw new Refusal("invalid", "the note has no text.");
  return noteIn(store, writeAs(store, person, line, id));
}

export function forgetNote({ id, ...where }: Where & { id: number }): void {
  using store = openStore(placeOf(aroundOf(where)));
  noteIn(store, id);
  forget(store, [id]);
}
