/**
 * Ways in which people and their editors save a file, in the order in which they combine. One with no `says` must be
 * read as the clean file is. One with `says` may instead be refused, in words that give that cause and cure.
 */
const everything = ["json", "jsonl", "code", "prose", "skill", "lean", "key", "env"];
const notUtf8 = /Save it as UTF-8/;
const hidden = /(no-break space|invisible).*(Replace|Remove)/is;
const quotes = /straight double quotes/;
const utf16 = (text) => Buffer.from(text, "utf16le");
const perLine = (text, change) => text.replace(/^.+$/gm, change);
const tasksIn = (text) => text.trim().split("\n").map(JSON.parse);
const described = (form) => (text) => text.replace(/^description: (.*)$/m, (_, said) => form(said));

const way = (name, formats, change, says, slot = name) => ({ name, formats, change, says, slot });
const shape = (name, formats, change, says) => way(name, formats, change, says, "shape");
const ending = (name, change, says) => way(name, everything, change, says, "line ends");
const encoding = (name, change, says) => way(name, everything, change, says, "encoding");

export const ways = [
  shape("on one line", ["json"], (text) => JSON.stringify(JSON.parse(text))),
  shape("an array", ["jsonl"], (text) => JSON.stringify(tasksIn(text), null, 2), /line of its own/),
  shape(
    "pretty-printed",
    ["jsonl"],
    (text) =>
      tasksIn(text)
        .map((task) => JSON.stringify(task, null, 2))
        .join("\n"),
    /line of its own/,
  ),
  shape(
    "wrapped by hand",
    ["jsonl"],
    (text) => text.replaceAll(',"prompt"', ',\n "prompt"'),
    /line of its own/,
  ),
  shape("commas after lines", ["jsonl"], (text) => perLine(text, "$&,"), /remove what follows/),
  shape("trailing commas", ["json", "jsonl"], (text) => text.replace(/(["\]\d])(\s*\})/g, "$1,$2")),
  shape(
    "a repeated key",
    ["json", "jsonl"],
    (text) => text.replace(/"\w+": ?[^{[,\s][^,\n]*,/, "$&$&"),
    /repeated. Keep one/,
  ),
  shape("smart quotes", ["json", "jsonl"], (text) => text.replace(/"(\w+)"/, "“$1”"), quotes),
  shape("single quotes", ["json", "jsonl"], (text) => text.replace(/"(\w+)"/, "'$1'"), quotes),
  shape("a zero-width space", ["json", "jsonl"], (text) => text.replace("{", "{\u200b"), hidden),
  shape("a # comment", ["json", "jsonl"], (text) => `# A note\n${text}`, /comment.*\/\//),
  shape("in a code fence", ["json"], (text) => `\`\`\`json\n${text}\`\`\`\n`, /remove.*```/),
  shape("escaped to ASCII", ["json", "jsonl"], (text) =>
    text.replace(/[^\0-~]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`),
  ),
  shape(
    "double-quoted",
    ["skill"],
    described((said) => `description: "${said}"`),
  ),
  shape(
    "single-quoted",
    ["skill"],
    described((said) => `description: '${said}'`),
  ),
  shape(
    "folded",
    ["skill"],
    described((said) => `description: >-\n  ${said.replace(". ", ".\n  ")}`),
  ),
  shape(
    "literal",
    ["skill"],
    described((said) => `description: |\n  ${said.replace(". ", ".\n  ")}`),
  ),
  shape(
    "wrapped",
    ["skill"],
    described((said) => `description: ${said.replace(". ", ".\n  ")}`),
  ),
  shape(
    "on the next line",
    ["skill"],
    described((said) => `description:\n  ${said}`),
  ),
  shape(
    "no space after the colon",
    ["skill"],
    described((said) => `description:${said}`),
  ),
  shape(
    "a no-break space after the colon",
    ["skill"],
    described((said) => `description:\u00a0${said}`),
  ),
  shape(
    "another agent's keys",
    ["skill"],
    described((said) => `description: ${said}\nargument-hint: [a] [b]\nglobs: *.ts`),
  ),
  shape(
    "YAML comments",
    ["skill"],
    described((said) => `# A note\ndescription: ${said} # why`),
  ),
  shape(
    "two descriptions",
    ["skill"],
    described((said) => `description: ${said}\ndescription: Other.`),
    /repeated. Keep one/,
  ),
  shape("closed by dots", ["skill"], (text) => text.replace("\n---\n", "\n...\n")),
  shape("smart dashes", ["skill"], (text) => text.replaceAll("---", "—"), /between lines of ---/),
  shape("in quotes", ["key"], (text) => `"${text.trim()}"\n`, /the key alone/),
  shape("as a variable", ["key"], (text) => `API_KEY=${text}`, /the key alone/),
  shape("exported and quoted", ["env"], (text) => text.replace(/^(\w+)=(.*)$/gm, 'export $1="$2"')),
  shape("a shebang", ["code"], (text) => `#!/usr/bin/env node\n${text}`),
  way(
    "comments",
    ["json", "jsonl", "code"],
    (text) => `${text.replace(/\n?$/, " // café\n")}/* The end. */\n`,
  ),
  way(
    "decomposed letters",
    ["json", "code", "prose", "skill", "lean"],
    (text) => text.normalize("NFD"),
    /looks like.*Write/s,
  ),
  way(
    "tabs",
    ["json", "code", "skill", "lean"],
    (text) => text.replace(/^ +/gm, "\t"),
    /tabs are not allowed/,
    "indent",
  ),
  way(
    "no-break spaces",
    ["json", "code", "lean"],
    (text) => text.replace(/^ /gm, "\u00a0"),
    hidden,
    "indent",
  ),
  way("trailing spaces", everything, (text) => perLine(text, "$&  ")),
  way(
    "blank lines",
    everything,
    (text) => (text.startsWith("#!") ? `${text}\n\n` : `\n\n${text}\n\n`),
    undefined,
    "edges",
  ),
  way("no final newline", everything, (text) => text.trimEnd(), undefined, "edges"),
  ending("CRLF", (text) => text.replaceAll("\n", "\r\n")),
  ending("lone CR", (text) => text.replaceAll("\n", "\r"), /carriage return.*(Save|dos2unix)/s),
  ending("mixed line ends", (text) => text.replace(/\n(.*\n)?/g, "\r\n$1")),
  encoding("a BOM", (text) => `\ufeff${text}`),
  encoding("two BOMs", (text) => `\ufeff\ufeff${text}`, hidden),
  encoding("UTF-16", (text) => utf16(`\ufeff${text}`), notUtf8),
  encoding("UTF-16, big-endian", (text) => utf16(`\ufeff${text}`).swap16(), notUtf8),
  encoding("UTF-16 with no BOM", (text) => utf16(text.replace(/[^\0-~]/g, "e")), notUtf8),
  encoding(
    "added to by PowerShell",
    (text) => Buffer.concat([Buffer.from(text), utf16("more\r\n")]),
    notUtf8,
  ),
  encoding(
    "Latin-1",
    (text) => Buffer.from(text.normalize("NFC").replace(/[^\0-\xff]/g, "?"), "latin1"),
    notUtf8,
  ),
];

/** How a file lies on the disk. `alone` ones stand for no content, so they join no combination. */
export const placings = [
  { name: "in a folder with spaces and other scripts", folder: "Мои файлы (1)/数学 #1" },
  { name: "behind a link", link: true },
  { name: "among editors' leftovers", leftovers: true },
  { name: "behind a broken link", link: "broken", alone: true, says: /link.*Mend/s },
  { name: "with its extension in capitals", capitals: true, alone: true, says: /Rename/ },
  { name: "empty", empty: true, alone: true },
];

export const saved = (text, chosen) => chosen.reduce((soFar, { change }) => change(soFar), text);
