/** Why a document gives no text. Each message follows the document's name. */
import { messageOf } from "../../../sdk/errors.ts";

export class Fault extends Error {}

/** What the bytes themselves show. It is read first, since PDF.js takes them away. */
export function examine(bytes: Buffer) {
  const start = bytes.toString("latin1", 0, 1024);
  if (bytes.length === 0) throw new Fault("is empty.");
  if (!start.includes("%PDF-")) {
    if (/<(!doctype html|html|head|body)\b/i.test(start))
      throw new Fault("is a web page, and not a PDF. It may link to the PDF, or ask for a login.");
    if (start.startsWith("\x1f\x8b")) throw new Fault("is compressed with gzip. Unpack it first.");
    throw new Fault("is not a PDF: it does not begin with %PDF-.");
  }
  return {
    isCutShort: !bytes.subarray(-2048).includes("%%EOF"),
    // An image is a stream, and a stream's dictionary is never compressed or encrypted.
    hasImages: bytes.includes("/Subtype/Image") || bytes.includes("/Subtype /Image"),
  };
}

export type Signs = ReturnType<typeof examine>;

export function whyUnopened(error: unknown, { isCutShort }: Signs): unknown {
  if (/allocation failed/i.test(messageOf(error))) return error;
  if (Object(error).name === "PasswordException")
    return new Fault(
      "is encrypted, and needs a password. Make a copy without one: qpdf --password=... --decrypt",
    );
  if (/encrypt/i.test(messageOf(error)))
    return new Fault(
      "is encrypted in a way that only its publisher's reader opens. Get a copy without that.",
    );
  if (isCutShort) return new Fault("is damaged: it is cut short. Get it again.");
  return new Fault(`is damaged (${messageOf(error).slice(0, 200)}). Get it again, or repair it with qpdf.`);
}

/** From what PDF.js has warned of. */
export function whyTextIsLost(warnings: string[]): string | undefined {
  if (warnings.some((warning) => /cmap/i.test(warning) && /url|load|fetch/i.test(warning)))
    return "uses a Chinese, Japanese or Korean font whose character map is not in the file. Try pdftotext with poppler-data.";
  const damage = warnings.find((warning) => /Invalid stream|FormatError|XRefEntry|^page \d/.test(warning));
  return damage && `is damaged (${damage.replace(/^Warning: /, "").slice(0, 200)}). Get it again.`;
}

export const whyBlank = ({ hasImages }: Signs): string =>
  hasImages
    ? "has images but no text on the pages asked for, so they are probably scanned. Add text by OCR, as with ocrmypdf."
    : "has no text on the pages asked for: they are blank, or their letters are drawn as shapes, which need OCR.";
