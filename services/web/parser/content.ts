/** Finds what is worth reading in a page. */
import { Readability } from "@mozilla/readability";
import { parseHTML } from "linkedom";
import { all, type Document, type Element, oneLine } from "./dom.ts";

const unseen = "script, style, noscript, template, svg, iframe, title, link, meta, base, [hidden]";

/** linkedom does not supply the tags that a page may leave out, so every page gets the same ones. */
function parse(html: string): Document {
  const inner = html.replace(/<(?:!doctype|\/?(?:html|head|body))(?:\s[^<>]*)?>/gi, "");
  return Object(parseHTML(`<html><head></head><body>${inner}</body></html>`)).document;
}

/** KaTeX, MathJax 2, Wikipedia and arXiv keep a formula's TeX beside what they draw. */
function keepTex(document: Document): void {
  for (const formula of all(document, 'math, script[type^="math/tex"]')) {
    const isScript = formula.nodeName.toLowerCase() === "script";
    const source = isScript ? formula : formula.querySelector('annotation[encoding="application/x-tex"]');
    const tex = oneLine(source?.textContent ?? formula.getAttribute("alttext"));
    if (!tex) continue;
    const isBlock = /block|display/.test(formula.getAttribute(isScript ? "type" : "display") ?? "");
    const text = document.createElement("span");
    text.textContent = isBlock ? `$$${tex}$$` : `$${tex}$`;
    (formula.closest(".katex, .mwe-math-element") ?? formula).replaceWith(text);
  }
}

function makeAbsolute(document: Document, url: string): void {
  const base = URL.parse(document.querySelector("base[href]")?.getAttribute("href") ?? "", url)?.href ?? url;
  for (const element of all(document, "a[href], img[src]")) {
    const name = element.nodeName === "A" ? "href" : "src";
    const written = element.getAttribute(name) ?? "";
    const whole = written.startsWith("#") ? null : URL.parse(written, base);
    if (whole && /^(https?|mailto):$/.test(whole.protocol)) element.setAttribute(name, whole.href);
    else if (/^[#¶§]$/.test(oneLine(element.textContent))) element.remove();
    else element.removeAttribute(name);
  }
}

const lengthOf = (element: Element) => oneLine(element.textContent).length;

export function contentOf(html: string, url: string): { title: string; html: string } {
  const document = parse(html);
  const title = oneLine(all(document, "title").find((each) => !each.closest("svg"))?.textContent);
  keepTex(document);
  makeAbsolute(document, url);
  for (const element of all(document, unseen)) element.remove();

  // Readability drops tables, lists of links and code that it takes for clutter. A page's own word is safer.
  const marked = all(document, 'main, [role="main"]');
  const main = marked.length === 1 && marked[0] && lengthOf(marked[0]) > 0 ? marked[0] : undefined;
  const everything = document.body.innerHTML;
  for (const element of all(main ?? document, 'nav, [role="navigation"]')) element.remove();
  if (main) return { title, html: main.innerHTML };

  const [rest, length] = [document.body.innerHTML, lengthOf(document.body)];
  if (length < 2000) return { title, html: length > 0 ? rest : everything };
  const article = new Readability(Object(document), { keepClasses: true }).parse();
  const isMost = oneLine(article?.textContent).length > length * 0.6;
  return { title, html: (isMost && article?.content) || rest };
}
