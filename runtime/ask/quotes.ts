/** Finds a model's quote in a text. Only spacing, and backslashes that JSON ate, may differ. */

export type Range = readonly [start: number, end: number];

export const holds = (outer: Range, inner: Range): boolean => outer[0] <= inner[0] && inner[1] <= outer[1];
export const overlaps = (a: Range, b: Range): boolean => a[0] < b[1] && b[0] < a[1];
export const squeezed = (text: string): string => text.replace(/\s+/g, "");

/** In JSON, the start of `\frac`, `\beta`, `\times`, `\rho` and `\nabla` is a control character. */
const eaten: Record<string, string> = { "\f": "\\f", "\b": "\\b", "\t": "\\t", "\r": "\\r", "\n": "\\n" };

export function locate(text: string, quote: string): Range | undefined {
  const places = [...text.matchAll(/\S/g)].map(({ index }) => index);
  const restored = (controls: RegExp) => quote.replace(controls, (control) => eaten[control] ?? control);
  for (const form of [quote, restored(/[\f\b\t\r](?=[a-z])/g), restored(/[\f\b\t\r\n](?=[a-z])/g)].map(
    squeezed,
  )) {
    const at = form ? squeezed(text).indexOf(form) : -1;
    if (at >= 0) return [places[at] ?? 0, (places[at + form.length - 1] ?? 0) + 1];
  }
  return undefined;
}

/** The quote with what stands around it, which holds its conditions and definitions. */
export const around = (text: string, [start, end]: Range): string =>
  text.slice(Math.max(0, start - 1500), end + 300).toWellFormed();
