/** The op `fetch`: receives a page, has it made Markdown, and gives a part of that. */
import * as z from "zod";
import type { CallContext } from "../../sdk/index.ts";
import { runParser } from "../../sdk/parser.ts";
import { decodeText, looksBinary } from "./charset.ts";
import { headerOf } from "./exchange.ts";
import { follow, limited } from "./follow.ts";
import type { Page, web } from "./interface.ts";
import type { Place } from "./scope.ts";
import { settingsOf, type Visit } from "./visit.ts";

type Received = Omit<Page, "length" | "next">;

const accept = "text/html,application/xhtml+xml,text/markdown,text/plain;q=0.9,*/*;q=0.8";
const binaryTypes = /^(image\/(?!svg)|audio\/|video\/|font\/|application\/(pdf|g?zip|wasm)$)/;
const htmlTypes = ["text/html", "application/xhtml+xml"];
const sniffedBytes = 1024;

function typeOf(stated: string, start: Buffer): string {
  const text = start.toString("latin1", 0, sniffedBytes);
  if (text.startsWith("%PDF-")) return "application/pdf";
  const type = /^[\w.+-]{1,64}\/[\w.+-]{1,128}/.exec(stated)?.[0].toLowerCase();
  if (type) return type;
  if (looksBinary(start, stated)) return "application/octet-stream";
  return /^\s*<(!doctype html|html|head|body)\b/i.test(text) ? "text/html" : "text/plain";
}

/** Stops as soon as it is clear that this is not text. */
export async function receivePage(place: Place, visit: Visit): Promise<Received> {
  const reply = await follow(place, accept, visit);
  const { url, status } = reply;
  const stated = headerOf(reply, "content-type") ?? "";
  const isBinary = (start: Buffer) => binaryTypes.test(typeOf(stated, start)) || looksBinary(start, stated);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of limited(reply.body, "maxPageBytes", visit)) {
    chunks.push(chunk);
    if (size < sniffedBytes && isBinary(Buffer.concat(chunks))) break;
    size += chunk.length;
  }
  const bytes = Buffer.concat(chunks);
  const type = typeOf(stated, bytes);
  if (isBinary(bytes)) return { url, status, type, text: "", binary: true };
  return { url, status, type, text: visit.strike.text(decodeText(bytes, stated, /html|xml/.test(type))) };
}

function convert({ url, text }: Received, call: CallContext) {
  const { convertTimeoutMs } = settingsOf(call);
  return runParser(call, {
    name: "web",
    request: { url },
    document: [Buffer.from(text)],
    reply: z.object({ title: z.string().max(300), text: z.string() }),
    memoryMb: 512,
    timeMs: convertTimeoutMs,
    tooMuch: (limit) =>
      `making ${url} Markdown took more than ${limit === "time" ? `${convertTimeoutMs} ms` : "512 MiB"}. Fetch it with raw`,
  });
}

export async function presentPage(
  received: Received,
  { raw, offset, maxChars }: z.infer<typeof web.ops.fetch.input>,
  call: CallContext,
  strike: (text: string) => string,
): Promise<Page> {
  const converts = !raw && htmlTypes.includes(received.type) && received.text !== "";
  const { title, text: whole } = converts ? await convert(received, call) : received;
  // Entities may have hidden a key from the first pass.
  const text = converts ? strike(whole) : whole;
  let part = text.slice(offset, offset + maxChars);
  if (offset + part.length < text.length) {
    const lineEnd = part.lastIndexOf("\n") + 1;
    part = lineEnd > maxChars * 0.8 ? part.slice(0, lineEnd) : part.replace(/[\ud800-\udbff]$/, "");
  }
  const next = offset + part.length;
  return {
    ...received,
    title: title ? strike(title).toWellFormed() : undefined,
    text: part.toWellFormed(),
    length: text.length,
    next: next < text.length ? next : undefined,
  };
}
