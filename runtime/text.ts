/** Text for a person, in a terminal or on a page. */
const escapeCharacter = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
const shortEscapes: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** One line in which every character shows: no controls, no reordering, nothing invisible, no long blank. */
export const inert = (text: string): string =>
  text
    .replace(
      /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu,
      (hidden) => shortEscapes[hidden] ?? escapeCharacter(hidden),
    )
    .replace(/ {9,}/g, (blank) => `\\{${blank.length} spaces}`);

export const clipped = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

export const counted = (count: number, thing: string): string =>
  `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

/** A grant's targets or ops, in full. */
export const inFull = (entries: readonly string[]): string =>
  entries.map((entry) => (entry === "." ? "everything" : entry)).join(", ") || "nothing";
