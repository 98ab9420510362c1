import { createRequire } from "node:module";

let measure: typeof import("string-width").default | undefined;

/** In a terminal's columns. string-width takes 40 ms to load, so it waits for text that needs it. */
export function stringWidth(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  measure ??= (createRequire(import.meta.url)("string-width") as typeof import("string-width")).default;
  return measure(text);
}
