/** The rules for the characters and comments of a plain statement. The judge holds those for its syntax. */
import { NucleusError } from "../../sdk/errors.ts";

const longest = 20_000;

/** On lines of its own, with no other inside. No string spans lines, so Lean takes it for a comment too. */
const blockComment = /^ *\/-[-!]?\s(?:(?!\/-|-\/)[\s\S])*-\/ *$/gm;

const anywhere: [RegExp, string][] = [
  [
    /[^\n \P{White_Space}]|[^\n\P{C}]|[\p{Default_Ignorable_Code_Point}\u2800]/u,
    "this character is invisible, or reorders text. Remove it, and indent with spaces",
  ],
  [/ {60}|(?:\n *){8}/, "so much blank space could push text out of sight. Remove it"],
];

const inCode: [RegExp, string][] = [
  [/\/-/, "a block comment must be on lines of its own, as `/- text -/`, with no other inside. Or use `-- `"],
  [/\S--(?<!---)|--(?![- \n]|$)/, "`--` begins a comment. Put a space on each side of it, or write `- -`"],
  [/[«»]/, "a name in «» could be misread. Write an ordinary name"],
];

function refuseAny(text: string, rules: [RegExp, string][]): void {
  for (const [pattern, reason] of rules) {
    const at = text.search(pattern);
    if (at < 0) continue;
    const lines = text.slice(0, at).split("\n");
    const place = `line ${lines.length}, column ${[...(lines.at(-1) ?? "")].length + 1}`;
    throw new NucleusError("invalid", `the problem cannot be used: ${place}: ${reason}`);
  }
}

export function requireLegible(text: string): void {
  if (text.length > longest)
    throw new NucleusError(
      "invalid",
      `the problem cannot be used: it is over ${longest} characters, and a person must read it. Keep only what the theorem needs`,
    );
  refuseAny(text, anywhere);
  const blank = (comment: string) => comment.replace(/[^\n]/g, " ");
  // A line with a quote keeps its comment, since its `--` may be in a string.
  refuseAny(text.replace(blockComment, blank).replace(/-- (?<=^(?:[^"\n]* )?-- ).*/gm, blank), inCode);
}
