/** What `nucleus memory` shows and forgets, and what a person writes through a server. */
import { openHistory } from "../chat/history.ts";
import { Refused, SetupError } from "../errors.ts";
import { draft, type Entry, findEntry, type Item, keyOf, retire } from "./entries.ts";
import { bytesOf, openFile, saysSomething } from "./file.ts";
import { notesOf } from "./notes.ts";
import type { Around } from "./place.ts";
import { editMemory, readMemory } from "./project.ts";
import { pendingIn } from "./queue.ts";
import type { Store } from "./store.ts";

export function idOf(written: string): number {
  const [, id] = /^\[?(?:m:)?(\d{1,9})\]?$/i.exec(written.trim()) ?? [];
  if (id === undefined) throw new SetupError(`"${written}" is not an entry's id. Write it as m:12, or 12.`);
  return Number(id);
}

const timeOf = (ms: number) => new Date(ms).toISOString();
const noSuch = (id: number) =>
  new Refused(`the memory has no entry m:${id}. nucleus memory show lists them.`);

const factsOf = ({ via, conversation, said, citations, cited }: Entry) => ({
  citations,
  lastCited: cited === null ? undefined : timeOf(cited),
  source: { via, conversation, at: timeOf(said) },
});

export function overviewOf(store: Store) {
  const { project, file, maxBytes, enabled } = store.place;
  const items = readMemory(store);
  const described = ({ id, text, entry }: Item) => ({
    id,
    text,
    byPerson: !entry,
    ...(entry && factsOf(entry)),
  });
  const entries = items.filter(saysSomething).map(described);
  return {
    ...{ project, file, enabled, bytes: entries.length > 0 ? bytesOf(items) : 0, maxBytes, entries },
    pending: pendingIn(store).map(({ touched, error, ...rest }) => ({
      ...rest,
      quietSince: timeOf(touched),
      error: error ?? undefined,
    })),
  };
}

/** Also for an entry that has gone, since an old reply may cite it. A line that the person made up has no source. */
export function traceOf(store: Store, { stateFolder }: Around, id: number) {
  const line = readMemory(store).find((item) => item.id === id);
  const entry = findEntry(store, id);
  if (!entry || entry.state === "draft") {
    if (!line) throw noSuch(id);
    return { id, text: line.text, state: "kept", byPerson: true, source: undefined };
  }
  using history = openHistory(stateFolder, false);
  const { source, ...facts } = factsOf(entry);
  const { conversation, seq } = entry;
  const said = seq === null ? undefined : history.said(conversation, seq);
  return {
    ...{ id, text: line?.text ?? entry.text, state: line ? "kept" : entry.state },
    byPerson: line !== undefined && !line.entry,
    original: line && line.text !== entry.text ? entry.text : undefined,
    replacedBy: entry.successor ?? undefined,
    ...facts,
    source: {
      ...source,
      message: said && { number: history.numberOf(conversation, Number(seq)), ...said },
    },
  };
}

export function privateOf(store: Store, { stateFolder }: Around, written: string) {
  using history = openHistory(stateFolder, false);
  const { id } = history.find(written);
  return { conversation: id, entries: notesOf(store, id) };
}

/** Only a digest of each text stays, so that no model can put it back. */
export function forget(store: Store, ids: number[]): number[] {
  return editMemory(store, (items) => {
    for (const id of ids) {
      if (!findEntry(store, id) && !items.some((item) => item.id === id)) throw noSuch(id);
      retire(store, id, "deleted");
      store.run("UPDATE entries SET text = '' WHERE id = ?", id);
    }
    items.splice(0, items.length, ...items.filter(({ id }) => id === undefined || !ids.includes(id)));
    return ids;
  });
}

/**
 * Adds a line of the person's own, or rewords one, and gives its id. `text` has been masked and tidied. Its entry keeps
 * who wrote it and no text, so the line never counts as Nucleus's.
 */
export function writeAs(store: Store, person: string, text: string, rewords?: number): number {
  return editMemory(store, (items, room) => {
    const at = rewords === undefined ? items.length : items.findIndex(({ id }) => id === rewords);
    if (rewords !== undefined && at < 0) throw noSuch(rewords);
    const source = { via: "person", conversation: person, seq: null, said: Date.now() } as const;
    const id = rewords ?? draft(store, text, source, items);
    store.run(
      `UPDATE entries SET text = '', key = :key, state = 'kept', via = :via, conversation = :conversation, seq = :seq,
       said = :said WHERE id = :id`,
      { ...source, id, key: keyOf(text) },
    );
    const before = bytesOf(items);
    items[at] = openFile(store.place.file).entryLine(id, text);
    if (bytesOf(items) > Math.max(room, before))
      throw new Refused(`the memory is full at ${store.place.maxBytes} bytes. Shorten or delete an entry.`);
    return id;
  });
}

/** A fresh start: all but the person's own lines go, and may be learnt again. No id is used twice. */
export function forgetAll(store: Store): number[] {
  if (!store.exists()) return [];
  return editMemory(store, (items) => {
    const ids = items.flatMap(({ entry }) => entry?.id ?? []);
    items.splice(0, items.length, ...items.filter(({ entry }) => !entry));
    store.run("UPDATE entries SET text = '', key = '', state = 'deleted'");
    store.run("DELETE FROM queue");
    store.run("UPDATE notes SET text = NULL");
    return ids;
  });
}
