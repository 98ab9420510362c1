/** Reads one PDF, in a sandbox with no network and no handles. */
import { getDocument } from "unpdf/pdfjs";
import { messageOf } from "../../../sdk/errors.ts";
import { parserMain } from "../../../sdk/parser-main.ts";
import type { PdfRequest, PdfText } from "../interface.ts";
import { examine, Fault, whyBlank, whyTextIsLost, whyUnopened } from "./faults.ts";
import { legible } from "./glyphs.ts";
import { linesOf } from "./lines.ts";

type Document = Awaited<ReturnType<typeof getDocument>["promise"]>;
type Range = [first: number, last: number];

/** What a page's heading costs the caller, so that a great many empty pages also reach `maxChars`. */
const charsPerPage = 40;

const fields = {
  ...{ title: "Title", author: "Author", subject: "Subject", keywords: "Keywords" },
  ...{ creator: "Creator", producer: "Producer", created: "CreationDate", modified: "ModDate" },
};

async function metadataOf(document: Document): Promise<PdfText["metadata"]> {
  const { info, metadata } = await document.getMetadata();
  // PDF 2.0 keeps these two only in XMP.
  const xmp: Record<string, unknown> = {
    title: metadata?.get("dc:title"),
    author: metadata?.get("dc:creator"),
  };
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, key]) => {
      const stated = [Object(info)[key] || xmp[name]].flat().filter((each) => typeof each === "string");
      const line = stated
        .join(", ")
        .replace(/[\s\p{Cc}]+/gu, " ")
        .trim()
        .slice(0, 200)
        .toWellFormed();
      const value = key.endsWith("Date") ? line.replace(/^(?:D:)?(\d{4})(\d\d)(\d\d).*/, "$1-$2-$3") : line;
      return value ? [[name, value]] : [];
    }),
  );
}

function rangesOf(pages: string, count: number): Range[] {
  return pages.split(",").map((written) => {
    const [from = "", to = from] = written.split("-").map((end) => end.trim());
    const [first, last] = [Number(from), to ? Number(to) : count];
    if (first > count) throw new Fault(`has no page ${first}: its last is ${count}.`);
    if (last < first) throw new Fault(`has no pages ${written.trim()}: write the lower number first.`);
    return [first, Math.min(last, count)];
  });
}

const spelled = (ranges: Range[]) =>
  ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");

async function readPages(ranges: Range[], request: PdfRequest, textOf: (page: number) => Promise<string>) {
  const pages: PdfText["pages"] = [];
  let room = request.maxChars;
  for (const [index, [first, last]] of ranges.entries()) {
    for (let page = first; page <= last; page++) {
      const offset = pages.length === 0 ? request.offset : 0;
      const text = (await textOf(page)).slice(offset).toWellFormed();
      room -= charsPerPage;
      if (text.length > room) {
        const rest = spelled([[page, last], ...ranges.slice(index + 1)]);
        if (pages.length > 0) return { pages, next: { pages: rest } };
        const part = text.slice(0, room).replace(/[\ud800-\udbff]$/, "");
        return { pages: [{ page, text: part }], next: { pages: rest, offset: offset + part.length } };
      }
      pages.push({ page, text });
      room -= text.length;
    }
  }
  return { pages };
}

async function read(bytes: Buffer, request: PdfRequest): Promise<PdfText> {
  const signs = examine(bytes);
  // PDF.js goes on past most damage, and only warns of it.
  const warnings: string[] = [];
  const warn = (warning: unknown) => void (warnings.length < 1000 && warnings.push(String(warning)));
  console.warn = warn;
  const data = new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  const document = await getDocument({ data, useSystemFonts: true, useWasm: false }).promise.catch(
    (error) => {
      throw whyUnopened(error, signs);
    },
  );

  let hasText = false;
  async function textOf(number: number): Promise<string> {
    try {
      const page = await document.getPage(number);
      const { items, styles } = await page.getTextContent();
      const pieces = items.filter((item) => "str" in item);
      const text = linesOf(
        pieces.map((piece) => ({ ...piece, str: legible(piece.str, styles[piece.fontName]) })),
      );
      page.cleanup();
      hasText ||= text !== "";
      return text;
    } catch (error) {
      warn(`page ${number}: ${messageOf(error)}`);
      return "";
    }
  }

  const found = await readPages(rangesOf(request.pages, document.numPages), request, textOf);
  const starved = warnings.find((warning) => /allocation failed/i.test(warning));
  if (starved) throw new Error(starved);
  const lost =
    whyTextIsLost(warnings) ?? (signs.isCutShort ? "is damaged: it is cut short. Get it again." : undefined);
  if (!hasText) throw new Fault(lost ?? whyBlank(signs));
  const metadata = await metadataOf(document).catch(() => ({}));
  const isGarbled = found.pages.some(({ text }) => text.includes("\ufffd"));
  const warning = lost
    ? `Text may be missing. The file ${lost}`
    : isGarbled
      ? "A font does not say what its glyphs mean. Some show as \ufffd, and other symbols may be wrong or missing."
      : undefined;
  return { pageCount: document.numPages, metadata, ...found, warning };
}

parserMain<PdfRequest>((bytes, request) =>
  read(bytes, request).catch((error) => {
    if (error instanceof Fault) return { fault: error.message };
    throw error;
  }),
);
