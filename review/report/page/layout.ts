/** Chooses what the delegation graph shows, and where. A card is a holder, and a row on it is a grant. */
import { commandsSuffix, type GrantNode, type ReportData } from "../data.ts";
import { isWithin, parentOf } from "./model.ts";

export const size = { width: 330, head: 30, row: 40, note: 22, across: 70, down: 14, margin: 130 };
const [maxCards, maxSiblings, maxRows] = [40, 6, 8];

export interface Card {
  path: string;
  kind: string;
  x: number;
  y: number;
  height: number;
  rows: { place: number; grant: GrantNode; y: number }[];
  /** Its grants and children that are not drawn. */
  hidden: { grants: number; children: number };
}

/** The chosen process's ancestors and descendants. Among many siblings, those that were denied most come first. */
export function layOut({ processes, grants }: ReportData, chosen: string) {
  const held = Map.groupBy(grants.keys(), (place) => grants[place]?.holder ?? "");
  const commands = [...held.keys()].filter((path) => path.endsWith(commandsSuffix));
  const holders = [...processes, ...commands.map((path) => ({ path, isolation: "mounts", denied: 0 }))];
  const isService = (path: string) => path.startsWith("_services/");
  const wanted = holders.filter(({ path }) =>
    isService(path) ? held.has(path) : isWithin(path, chosen) || isWithin(chosen, path),
  );
  const children = Map.groupBy(wanted, ({ path }) => parentOf(path));

  const drawn = new Map<string, typeof wanted>();
  const waiting = [""];
  for (const path of waiting) {
    const room = Math.min(path ? maxSiblings : maxCards / 2, maxCards + 1 - waiting.length);
    const some = (children.get(path) ?? []).toSorted((a, b) => b.denied - a.denied).slice(0, room);
    drawn.set(path, some);
    waiting.push(...some.map((child) => child.path));
  }
  const hiddenBelow = (path: string) => (children.get(path)?.length ?? 0) - (drawn.get(path)?.length ?? 0);

  // A grant that a drawn one came from is drawn before any other.
  const sources = new Set(
    waiting.flatMap((path) => held.get(path) ?? []).map((place) => grants[place]?.parent),
  );
  const cards: Card[] = [];

  /** Gives the bottom of the card and all below it. */
  function place({ path, isolation }: (typeof wanted)[number], x: number, y: number): number {
    const own = held.get(path) ?? [];
    const rows = own
      .toSorted((a, b) => Number(sources.has(b)) - Number(sources.has(a)))
      .slice(0, maxRows)
      .map((place, index) => ({
        place,
        grant: grants[place] as GrantNode,
        y: y + size.head + index * size.row,
      }));
    const hidden = { grants: own.length - rows.length, children: hiddenBelow(path) };
    const noted = hidden.grants + hidden.children > 0 || rows.length === 0;
    const height = size.head + rows.length * size.row + (noted ? size.note : 0);
    cards.push({ path, kind: isolation, x, y, height, rows, hidden });
    return Math.max(y + height + size.down, placeAll(drawn.get(path) ?? [], x + size.width + size.across, y));
  }
  const placeAll = (siblings: typeof wanted, x: number, top: number): number =>
    siblings.reduce((y, sibling) => place(sibling, x, y), top);

  // Services stand below the programs and one step to the right, as loans reach them from there.
  const roots = drawn.get("") ?? [];
  const programsEnd = placeAll(
    roots.filter(({ path }) => !isService(path)),
    size.margin,
    1,
  );
  const servicesAt = size.margin + size.width + size.across;
  const bottom = placeAll(
    roots.filter(({ path }) => isService(path)),
    servicesAt,
    programsEnd,
  );
  const width = Math.max(size.margin, ...cards.map(({ x }) => x + size.width + 2));
  return { cards, width, height: bottom, hiddenRoots: hiddenBelow("") };
}
