/** Tokens as Preact nodes. No text is ever parsed as HTML, and nothing here loads anything. */
import type { Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { FormulaView } from "./formula.tsx";
import { type Token, tokensOf } from "./tokens.ts";

const deepest = 24;
/** A table's short rows are filled, so a few characters can ask for very many cells. */
const mostCells = 4000;

/** The parser resolves only numbered ones. */
const entities: Record<string, string> = {
  "&amp;": "&",
  "&lt;": "<",
  "&gt;": ">",
  "&quot;": '"',
  "&nbsp;": "\u00a0",
};

/** Its words could be another address, or a button's. So only its real host, which follows them, can be clicked. */
function Link({ href, words, children }: { href: string; words: string; children: ComponentChildren }) {
  const url = URL.parse(href);
  if (!url || !["http:", "https:", "mailto:"].includes(url.protocol)) return <span>{children}</span>;
  const link = (text: string) => (
    <a href={url.href} title={url.href} target="_blank" rel="noreferrer noopener">
      {text}
    </a>
  );
  const place = url.host || url.pathname;
  if (words === place) return link(place);
  if (words === href && url.href.startsWith(`${url.origin}/`)) return link(url.href);
  return (
    <span>
      {children} <bdi>({link(place)})</bdi>
    </span>
  );
}

function nodeOf(token: Token, depth: number): ComponentChildren {
  if (depth > deepest) return token.raw;
  const inside = ({ tokens = [] }: { tokens?: unknown[] }) =>
    (tokens as Token[]).map((inner) => nodeOf(inner, depth + 1));
  const row = (tag: "th" | "td", cells: Tokens.TableCell[]) =>
    h("tr", null, ...cells.map((cell) => h(tag, { class: cell.align ?? undefined }, inside(cell))));

  switch (token.type) {
    case "formula":
      return <FormulaView tex={token.tex} raw={token.raw} display={token.display} />;
    case "paragraph":
      return <p>{inside(token)}</p>;
    // Below the page's own headings.
    case "heading":
      return h(`h${Math.min(6, token.depth + 3)}`, null, inside(token));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, inside(token));
    case "br":
    case "hr":
      return h(token.type, null);
    case "list": {
      const items = token.items.map((item) => h("li", null, inside(item)));
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      if (token.header.length * token.rows.length > mostCells) return <pre>{token.raw}</pre>;
      return (
        <table>
          <thead>{row("th", token.header)}</thead>
          <tbody>{token.rows.map((cells) => row("td", cells))}</tbody>
        </table>
      );
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return (
        <Link href={token.href} words={token.text}>
          {inside(token)}
        </Link>
      );
    case "image":
      return (
        <Link href={token.href} words="">
          Image{token.text && `: ${token.text}`}
        </Link>
      );
    case "text":
      return token.tokens ? inside(token) : token.text.replace(/&\w+;/g, (name) => entities[name] ?? name);
    case "escape":
      return token.text;
    case "space":
      return null;
    case "def":
      return <p>{token.raw}</p>;
    case "html":
      return token.block ? <p>{token.raw}</p> : token.raw;
    default:
      return token.raw;
  }
}

export function Block({ source }: { source: string }) {
  try {
    return <>{tokensOf(source).map((token) => nodeOf(token, 0))}</>;
  } catch {
    // Nesting can be deeper than the parser's stack.
    return <p>{source}</p>;
  }
}
