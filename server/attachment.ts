/** A download. */
import type { Context } from "hono";
import type { Env } from "./route.ts";
import { holdStream } from "./streams.ts";

/** Whoever named the file, the name stays inside the header, and cannot hide its ending. */
export function dispositionOf(name: string): string {
  const shown = name.toWellFormed().replace(/[\p{Cc}\p{Bidi_Control}]/gu, "_");
  const encoded = encodeURIComponent(shown).replace(
    /['()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16)}`,
  );
  return `attachment; filename="${shown.replace(/[^\w .-]/gu, "_")}"; filename*=UTF-8''${encoded}`;
}

/** `content` is read only as fast as the client takes it. */
export function attachment(
  context: Context<Env>,
  name: string,
  type: string,
  content: AsyncIterable<Buffer>,
): Response {
  holdStream(context);
  return new Response(ReadableStream.from(content), {
    headers: { "Content-Type": type, "Content-Disposition": dispositionOf(name) },
  });
}
