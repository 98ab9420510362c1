import * as z from "zod";
import type { Grants } from "../../../sdk/types.ts";
import { type PdfText, pagesSchema, pdfTextSchema } from "../../../services/pdf/interface.ts";
import type { Redirect } from "../../../services/web/interface.ts";
import { type Access, refusing } from "../access.ts";
import { type Tools, tool } from "./tool.ts";
import { atUrl, roomForText } from "./web.ts";

function render({ pageCount, metadata, pages, next, warning }: PdfText): string {
  const { title, author, created } = metadata;
  const heading = [title, author, created, `${pageCount} ${pageCount === 1 ? "page" : "pages"}`];
  const offset = next?.offset ? ` and offset ${next.offset}` : "";
  return [
    `[${heading.filter(Boolean).join(" | ")}]`,
    ...(warning ? [`[${warning}]`] : []),
    ...pages.map(({ page, text }) =>
      text ? `[Page ${page}]\n${text}` : `[Page ${page}: blank, or scanned]`,
    ),
    ...(next ? [`[Read on with pages "${next.pages}"${offset}.]`] : []),
  ].join("\n");
}

export const pdfTools = (access: Access): Tools => ({
  read_pdf: tool({
    description: "Reads a PDF's text. Formulas lose their layout.",
    input: z.strictObject({
      source: z.string().min(1).describe("A path or a URL."),
      pages: z
        .preprocess((given) => (typeof given === "number" ? String(given) : given), pagesSchema)
        .optional()
        .describe('Such as "1-4,9".'),
      offset: z.int().min(0).optional(),
    }),
    output: pdfTextSchema,
    readOnly: true,
    async run({ source, ...rest }, { signal, room }) {
      const reader = access.service("pdf");
      const args = { ...rest, maxChars: roomForText(room, 1000) };
      const read = (target: string, lend: Grants) =>
        reader.stream<Redirect, PdfText>("read", target, args, { lend, signal });
      // Otherwise the refusal would be put down to the file or the host.
      if (!access.offers("read_pdf")) return refusing(reader.name, read(source, {}).result);

      if (/^https?:\/\//i.test(source)) {
        return atUrl(access, "download", source, (from, url) =>
          read(url, { web: { from, ops: ["download"] } }),
        );
      }
      return access.at(
        source,
        "read",
        ({ handle, target }) => read(target, { files: { from: handle, ops: ["read"] } }).result,
      );
    },
    render,
  }),
});
