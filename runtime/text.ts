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

/** Prose keeps its lines, tabs and joined emoji. Only what could move the cursor or reorder text is escaped. */
export const readable = (text: string): string =>
  text.replaceAll("\r\n", "\n").replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, inert);

/** A line of code, in which every character shows, and an ordinary indent stays one. */
export const inertIndented = (line: string): string =>
  line.replace(/^([+-]?(?:\t{1,8}| {0,40}))(.*)$/s, (_, indent, rest) => indent + inert(rest));

export const clipped = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

export const counted = (count: number, thing: string): string =>
  `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

/** A grant's targets or ops, in full. */
export const inFull = (entries: readonly string[]): string =>
  entries.map((entry) => (entry === "." ? "everything" : entry)).join(", ") || "nothing";
