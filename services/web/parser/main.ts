/** Makes one page Markdown, in a sandbox with no network, no keys and no handles. */
import { parserMain } from "../../../sdk/parser-main.ts";
import { contentOf } from "./content.ts";
import { markdownOf } from "./markdown.ts";

parserMain<{ url: string }>((document, { url }) => {
  try {
    const { title, html } = contentOf(document.toString(), url);
    return { title: title.slice(0, 300), text: markdownOf(html) };
  } catch (error) {
    throw error instanceof RangeError ? new Error("the page is nested too deeply. Fetch it with raw") : error;
  }
});
