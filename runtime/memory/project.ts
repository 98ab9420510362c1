/** The project's memory. A model only proposes: whether a change is made is decided here. */
import { Refused } from "../errors.ts";
import { shown } from "../places.ts";
import {
  draft,
  type Entry,
  findEntry,
  type Item,
  keep,
  keyOf,
  reconcile,
  retire,
  type Source,
} from "./entries.ts";
import { bytesOf, type Line, openFile } from "./file.ts";
import type { Store } from "./store.ts";

/** `text` has been masked and tidied. Without one, the entry that it `replaces` is dropped. */
export interface Change {
  text?: string;
  replaces?: number;
  source: Source;
}

export type Outcome =
  | { did: "added"; id: number; text: string }
  | { did: "replaced"; id: number; text: string; old: number }
  | { did: "dropped" | "evicted"; id: number; text: string }
  | { did: "nothing"; why: string };

type Draft = Change & { line?: Line };

const saveTries = 5;
const nothing = (why: string): Outcome => ({ did: "nothing", why });

export function readMemory(store: Store): Item[] {
  const read = () => reconcile(store, openFile(store.place.file).lines);
  return store.exists() ? store.exclusively(read) : read();
}

/** `edit` changes the items in place. It is run again on the file as it then is, if the person saves meanwhile. */
export function editMemory<Result>(store: Store, edit: (items: Item[], room: number) => Result): Result {
  const overtaken = new Refused(`${shown(store.place.file)} keeps changing. Try again.`);
  for (let tries = 1; ; tries++) {
    try {
      return store.exclusively(() => {
        const file = openFile(store.place.file);
        const items = reconcile(store, file.lines);
        const result = edit(items, store.place.maxBytes - file.overhead);
        const isSame =
          items.length === file.lines.length && items.every((it, at) => it.raw === file.lines[at]?.raw);
        if (!isSame && !file.save(items)) throw overtaken;
        return result;
      });
    } catch (error) {
      if (error !== overtaken || tries === saveTries) throw error;
    }
  }
}

/** Conversations are not read in the order in which things were said, so an old one must not undo a correction. */
function whyNot(store: Store, { text, replaces, source }: Change): string | undefined {
  const old = replaces === undefined ? undefined : findEntry(store, replaces);
  if (old?.state === "deleted") return `the person has deleted m:${old.id}`;
  if (old && (old.ended ?? old.said) > source.said) return `m:${old.id} rests on a later statement`;
  const twins = text ? store.all<Entry>("SELECT * FROM entries WHERE key = ?", keyOf(text)) : [];
  if (twins.some(({ state }) => state === "deleted")) return "the person has deleted that from the memory";
  const corrected = twins.find(({ ended }) => ended !== null && ended > source.said);
  return corrected && `that was m:${corrected.id}, which has since been corrected`;
}

function applyOne(store: Store, items: Item[], change: Draft): Outcome {
  const { line, replaces, source } = change;
  const why = whyNot(store, change);
  if (why) return nothing(why);
  const old = items.find(({ entry }) => entry && entry.id === replaces);
  const key = line && keyOf(line.text);
  // An entry that the person has reworded still stands for what it said at first.
  const textsOf = ({ id, text }: Item) => [text, (id !== undefined && findEntry(store, id)?.text) || text];
  const twin = items.find((item) =>
    item === old ? item.text === line?.text : textsOf(item).some((text) => keyOf(text) === key),
  );
  if (twin && (!old || twin === old))
    return nothing(`the memory has that${twin.id ? `, as m:${twin.id}` : ""}`);

  if (line?.id === undefined || twin) {
    if (!old?.entry) {
      const isThere = items.some(({ id }) => id === replaces);
      return nothing(isThere ? `m:${replaces} is the person's own line` : `there is no entry m:${replaces}`);
    }
    items.splice(items.indexOf(old), 1);
    retire(store, old.entry.id, "dropped", source.said);
    return { did: "dropped", id: old.entry.id, text: old.text };
  }

  const { id, text } = line;
  keep(store, id);
  items.splice(old ? items.indexOf(old) : items.length, old ? 1 : 0, {
    ...line,
    entry: findEntry(store, id),
  });
  if (!old?.entry) return { did: "added", id, text };
  retire(store, old.entry.id, "replaced", source.said, id);
  return { did: "replaced", id, text, old: old.entry.id };
}

/** The least recently cited go. The person's lines never do. */
function evict(store: Store, items: Item[], room: number): Outcome[] {
  const { file, maxBytes } = store.place;
  const ranked = items.flatMap(({ entry }) => entry ?? []).sort((a, b) => a.used - b.used);
  const evicted: Outcome[] = [];
  while (bytesOf(items) > room) {
    const oldest = ranked.shift();
    if (!oldest || ranked.length === 0)
      throw new Refused(
        `the person's own lines fill ${shown(file)}, which may have ${maxBytes} bytes. Shorten them, or raise "memory.maxBytes" in the settings.`,
      );
    items.splice(
      items.findIndex(({ entry }) => entry === oldest),
      1,
    );
    retire(store, oldest.id, "evicted");
    evicted.push({ did: "evicted", id: oldest.id, text: oldest.text });
  }
  return evicted;
}

/** All of it happens, with `alongside`, or none. Gives an outcome for each change, and then the evictions. */
export function applyChanges(store: Store, changes: Change[], alongside = () => {}): Outcome[] {
  // Committed first, so that an id never reaches the file without its source.
  const drafts = store.exclusively(() => {
    const { lines, entryLine } = openFile(store.place.file);
    const lineFor = ({ text, source }: Change) =>
      text ? entryLine(draft(store, text, source, lines), text) : undefined;
    return changes.map((change): Draft => ({ ...change, line: lineFor(change) }));
  });
  try {
    return editMemory(store, (items, room) => {
      const outcomes = drafts.map((change) => applyOne(store, items, change));
      const grew = outcomes.some(({ did }) => did === "added" || did === "replaced");
      const evicted = grew ? evict(store, items, room) : [];
      alongside();
      return [...outcomes, ...evicted];
    });
  } finally {
    for (const { line } of drafts)
      if (line) store.run("DELETE FROM entries WHERE id = ? AND state = 'draft'", line.id);
  }
}
