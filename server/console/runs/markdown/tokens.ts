/** Markdown's tokens, with formulas among them. */
import { Marked, type MarkedToken, type TokenizerExtension } from "marked";

interface Formula {
  type: "formula";
  raw: string;
  tex: string;
  display: boolean;
}
export type Token = MarkedToken | Formula;

/** LaTeX sets these with no dollars around them. */
const environment = String.raw`\{(?:equation|align|alignat|flalign|gather|multline|eqnarray)\*?\}`;
const displayed = [
  String.raw`\$\$((?:\\[^]|[^\\$]|\$(?!\$))+?)\$\$`,
  String.raw`\\\[((?:\\[^[\]]|[^\\])+?)\\\]`,
  String.raw`(\\begin${environment}[^]+?\\end${environment})`,
].join("|");
const inParentheses = String.raw`\\\(((?:\\[^()]|[^\\])+?)\\\)`;
/** As in Pandoc: no space inside either dollar, and no digit after the second. So prices stay text. */
const inDollars = String.raw`\$(?!\s)((?:\\[^]|[^\\$\`])+?)(?<!\s)\$(?!\d)`;
/** Models also pad a formula on both sides. */
const padded = String.raw`\$ (?=[^$\n]*[\\^_=])([^$\n\`]+) \$(?!\d)`;
const anyFormula = [displayed, inParentheses, inDollars, padded].join("|");

function formulaOf([raw, ...groups]: RegExpExecArray): Formula {
  const which = groups.findIndex((group) => group !== undefined);
  return { type: "formula", raw, tex: groups[which] ?? "", display: which < 3 };
}

function extension(level: "block" | "inline", start: RegExp, whole: RegExp): TokenizerExtension {
  return {
    name: "formula",
    level,
    start: (source) => start.exec(source)?.index,
    tokenizer(source) {
      const match = whole.exec(source);
      return match ? formulaOf(match) : undefined;
    },
  };
}

const marked = new Marked({
  extensions: [
    // As a block too, or a line of it that begins with a minus would start a list.
    extension(
      "block",
      new RegExp(String.raw`\n {0,3}(?:\$\$|\\\[|\\begin${environment})`),
      new RegExp(`^ {0,3}(?:${displayed})[ \\t]*(?:\\n|$)`),
    ),
    extension("inline", /\$|\\[([]|\\begin\{/, new RegExp(`^(?:${anyFormula})`)),
  ],
});

const formulas = new RegExp(anyFormula, "g");

/** The bars of an absolute value or a norm would otherwise end a table's cell. */
const withBarsSpelled = (block: string) =>
  /```|~~~/.test(block)
    ? block
    : block.replace(/^\|.*/gm, (row) =>
        row.replace(formulas, (tex) => tex.replaceAll("\\|", "\\Vert{}").replaceAll("|", "\\vert{}")),
      );

export const tokensOf = (block: string) => marked.lexer(withBarsSpelled(block)) as Token[];

/** A short text's formulas, and what stands between them. */
export function partsOf(text: string): (string | Formula)[] {
  let end = 0;
  const parts = [...text.matchAll(formulas)].flatMap((match) => {
    const before = text.slice(end, match.index);
    end = match.index + match[0].length;
    return [before, formulaOf(match)];
  });
  return [...parts, text.slice(end)];
}
