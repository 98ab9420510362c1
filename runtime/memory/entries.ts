/** What is known of each entry that the project's memory has ever had. The file alone says which it has now. */
import { sha256 } from "../../kernel/audit/payload.ts";
import type { Line } from "./file.ts";
import type { Store } from "./store.ts";

export interface Source {
  /** With `person`, `conversation` is their name. */
  via: "extraction" | "memory_write" | "person";
  conversation: string;
  seq: number | null;
  /** When the message was said, which decides which of two statements is the later. */
  said: number;
}

export interface Entry extends Source {
  id: number;
  text: string;
  /** `deleted` is the person's doing. A `draft` has an id, and has not reached the file. */
  state: "draft" | "kept" | "replaced" | "dropped" | "evicted" | "deleted";
  /** When the message that replaced or dropped it was said. */
  ended: number | null;
  successor: number | null;
  /** Its rank by when it was last cited, or else made. */
  used: number;
  citations: number;
  cited: number | null;
}

/** A line has an `entry` only while it is as Nucleus wrote it. Every other line is the person's. */
export type Item = Line & { entry?: Entry };

/** The same for two spellings of one sentence. */
export const keyOf = (text: string): string =>
  sha256(
    text
      .normalize("NFC")
      .toLowerCase()
      .replace(/\s+/g, " ")
      .replace(/[.! ]{1,3}$/, ""),
  );

export const findEntry = (store: Store, id: number): Entry | undefined =>
  store.all<Entry>("SELECT * FROM entries WHERE id = ?", id)[0];

const nextRank = "(SELECT coalesce(max(used), 0) + 1 FROM entries)";

export const keep = (store: Store, id: number): void =>
  void store.run(`UPDATE entries SET state = 'kept', used = ${nextRank} WHERE id = ?`, id);

export const retire = (store: Store, id: number, state: Entry["state"], ended?: number, successor?: number) =>
  void store.run(
    "UPDATE entries SET state = ?, ended = ?, successor = ? WHERE id = ?",
    ...[state, ended ?? null, successor ?? null, id],
  );

export function cite(store: Store, ids: number[]): void {
  if (!store.exists()) return;
  for (const id of ids)
    store.run(
      `UPDATE entries SET used = ${nextRank}, citations = citations + 1, cited = ? WHERE id = ? AND state = 'kept'`,
      ...[Date.now(), id],
    );
}

/** Its id is one that no entry has had, and that the person has not written either. */
export function draft(store: Store, text: string, source: Source, lines: readonly Line[]): number {
  let id = (store.all<{ id: number | null }>("SELECT max(id) AS id FROM entries")[0]?.id ?? 0) + 1;
  while (lines.some((line) => line.id === id)) id++;
  store.run(
    `INSERT INTO entries (id, text, key, state, via, conversation, seq, said)
     VALUES (:id, :text, :key, 'draft', :via, :conversation, :seq, :said)`,
    { ...source, id, text, key: keyOf(text) },
  );
  return id;
}

/** Takes note of what the person has deleted or put back, and says whose each line is. */
export function reconcile(store: Store, lines: readonly Line[]): Item[] {
  const present = new Set<number>();
  const items = lines.map((line, index): Item => {
    const entry = line.id === undefined || present.has(line.id) ? undefined : findEntry(store, line.id);
    if (!entry) return line;
    present.add(entry.id);
    if (entry.text !== line.text) return line;
    // A draft is in the file if a kill came between the file and the commit.
    if (entry.state === "draft" || entry.state === "deleted") keep(store, entry.id);
    else if (entry.state !== "kept") return line;
    const next = lines[index + 1];
    const isContinued = next !== undefined && next.id === undefined && /^[ \t]+\S/.test(next.raw);
    return isContinued ? line : { ...line, entry: findEntry(store, entry.id) };
  });
  for (const { id } of store.all<Entry>("SELECT id FROM entries WHERE state = 'kept'"))
    if (!present.has(id)) retire(store, id, "deleted");
  return items;
}
