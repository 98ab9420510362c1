/** From HTML to Markdown that a model reads, and that nothing renders. */
import Turndown from "turndown";
import { all, type Element, oneLine } from "./dom.ts";

type Replacement = (content: string, element: Element) => string;

function tableOf(element: Element | null): Element | null {
  return !element || element.nodeName === "TABLE" ? element : tableOf(element.parentNode);
}

const layouts = new WeakMap<Element, boolean>();

/** One that holds blocks arranges the page, and its cells would not fit on a line. */
function isLayout(part: Element): boolean {
  const table = tableOf(part);
  if (!table) return true;
  if (!layouts.has(table)) layouts.set(table, Boolean(table.querySelector("table, pre, h1, h2, h3, li li")));
  return layouts.get(table) ?? true;
}

const spanOf = (cell: Element) => Math.min(Math.max(Number(cell.getAttribute("colspan")) || 1, 1), 50);

const cell: Replacement = (content, element) =>
  isLayout(element)
    ? `\n\n${content}\n\n`
    : ` ${oneLine(content).replaceAll("|", "\\|")} ${"|".repeat(spanOf(element))}`;

const table: Replacement = (content, element) => {
  if (isLayout(element)) return `\n\n${content}\n\n`;
  const cells = Array.from(element.querySelector("tr")?.children ?? []);
  const rule = `|${" --- |".repeat(cells.reduce((sum, each) => sum + spanOf(each), 0))}`;
  return `\n\n${content.trim().replace(/^\|.*$/m, (first) => `${first}\n${rule}`)}\n\n`;
};

const code: Replacement = (_, element) => {
  for (const lineBreak of all(element, "br")) lineBreak.textContent = "\n";
  const text = (element.textContent ?? "").trimEnd();
  const classes = [element, element.querySelector("code")].map((each) => each?.getAttribute("class"));
  const language = /\blang(?:uage)?-([\w+#-]+)/.exec(classes.join(" "))?.[1] ?? "";
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `\n\n${fence}${language}\n${text}\n${fence}\n\n`;
};

const link: Replacement = (content, element) => {
  const href = element.getAttribute("href")?.replaceAll("(", "%28").replaceAll(")", "%29");
  if (!href) return content;
  return oneLine(content) && `[${oneLine(content)}](${href})`;
};

const image: Replacement = (_, element) => {
  const [alt, source] = [oneLine(element.getAttribute("alt")), element.getAttribute("src")];
  return alt && source ? `![${alt}](${source})` : alt;
};

const raised =
  (mark: string): Replacement =>
  (content) =>
    content.length > 1 ? `${mark}{${content}}` : content && mark + content;

const rules: Record<string, Replacement> = {
  table,
  "thead tbody tfoot": (content) => content,
  tr: (content, element) => (isLayout(element) ? content : `\n|${content}`),
  "td th": cell,
  pre: code,
  a: link,
  img: image,
  sup: raised("^"),
  sub: raised("_"),
};

export function markdownOf(html: string): string {
  const turndown = new Turndown({ headingStyle: "atx", bulletListMarker: "-", hr: "---", emDelimiter: "*" });
  // Escapes would spoil TeX and names such as snake_case.
  turndown.escape = (text) => text;
  for (const [names, replacement] of Object.entries(rules)) {
    turndown.addRule(names, {
      filter: (element) => names.split(" ").includes(element.nodeName.toLowerCase()),
      replacement: (content, element) => replacement(content, Object(element)),
    });
  }
  return turndown.turndown(html);
}
