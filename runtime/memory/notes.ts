/** The private memory of one conversation. It is never consolidated, and no other conversation sees it. */
import { NucleusError } from "../../sdk/errors.ts";
import type { Store } from "./store.ts";

export interface Note {
  id: number;
  text: string;
}

export const notesOf = (store: Store, conversation: string): Note[] =>
  store.all(
    "SELECT id, text FROM notes WHERE conversation = ? AND text IS NOT NULL ORDER BY id",
    conversation,
  );

export const noteLines = (notes: Note[]): string =>
  notes.map(({ id, text }) => `- [p:${id}] ${text}`).join("\n");

/** Gives the new note's id. A note that goes leaves its row, so that its id is not used again. */
export function writeNote(
  store: Store,
  conversation: string,
  text?: string,
  replaces?: number,
): number | undefined {
  return store.exclusively(() => {
    const remove = "UPDATE notes SET text = NULL WHERE conversation = ? AND id = ? AND text IS NOT NULL";
    if (replaces !== undefined && store.run(remove, conversation, replaces) === 0)
      throw new NucleusError("not_found", `the private memory has no entry p:${replaces}`);
    if (!text) return undefined;
    store.run(
      "INSERT INTO notes SELECT :conversation, coalesce(max(id), 0) + 1, :text FROM notes WHERE conversation = :conversation",
      { conversation, text },
    );
    const notes = notesOf(store, conversation);
    const { maxBytes } = store.place;
    if (Buffer.byteLength(noteLines(notes)) > maxBytes)
      throw new NucleusError(
        "limit",
        `the private memory is full at ${maxBytes} bytes. Replace or remove an entry`,
      );
    return notes.at(-1)?.id;
  });
}
