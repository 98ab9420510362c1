/** TeX's fonts often come with no map to Unicode, and PDF.js then gives a glyph's place in the font. Pure. */

interface FontStyle {
  ascent: number;
  descent: number;
}

const from = (first: number, glyphs: string) =>
  [...glyphs].map((glyph, index): [string, string] => [String.fromCharCode(first + index), glyph]);

/** By cmex10.afm. Places that spell a bracket are left out, since a font with a map gives those rightly. */
const largeSymbols = new Map([
  ...from(0x00, "()[]⌊⌋⌈⌉{}⟨⟩|‖/\\()()[]⌊⌋⌈⌉{}⟨⟩/\\"),
  ...from(0x21, ")[]⌊⌋⌈⌉"),
  ...from(0x44, "⟨⟩⨆⨆∮∮⨀⨀⨁⨁⨂⨂∑∏∫⋃⋂⨄⋀⋁∑∏∫"),
  ...from(0x5e, "⋀⋁∐∐ˆˆˆ˜˜˜[]⌊⌋⌈⌉{}√√√√√"),
]);

/** Adobe's private code points for the parts of a tall bracket. */
const bracketParts = new Map(from(0xf8eb, "⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪⎮⎞⎟⎠⎤⎥⎦⎫⎬⎭"));

/** PDF.js gives no font's name with its text. But only TeX's large symbols hang wholly below the line. */
const isOfLargeSymbols = (style?: FontStyle) =>
  style && style.ascent > 0 && style.ascent < 0.1 && style.descent < -0.5;

/** What cannot be named becomes U+FFFD, so that a reader sees the gap. */
export function legible(text: string, style?: FontStyle): string {
  const named = isOfLargeSymbols(style)
    ? text.replace(/[^ ]/g, (glyph) => largeSymbols.get(glyph) ?? glyph)
    : text;
  return named
    .replace(/[\uf8eb-\uf8fe]/g, (part) => bracketParts.get(part) ?? part)
    .replace(/\p{Cc}/gu, "\ufffd");
}
