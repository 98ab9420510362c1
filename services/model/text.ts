/** Text that is safe to send and to record: well-formed, and without the key. */

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** JSON.stringify escapes a surrogate only when it is alone, and servers refuse those. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:\\|ud[89a-f]\w\w)/g, (escaped) => (escaped === "\\\\" ? escaped : "\ufffd"));
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function withoutKey(text: string, key: string | undefined): string {
  if (!key) return text;
  const spellings = new Set([JSON.stringify(key).slice(1, -1), encodeURIComponent(key), key]);
  return [...spellings].reduce((rest, spelling) => rest.replaceAll(spelling, "[key]"), text);
}

/** A short key, such as "ollama", is also ordinary text, which a reply may hold. */
export const secretOf = (key: string | undefined) => (key && key.length >= 16 ? key : undefined);

export const cleaned = <Value>(value: Value, secret: string | undefined): Value =>
  JSON.parse(withoutKey(toJson(value), secret));

/** How much of the end of `text` could be the start of `word`. */
function overlap(text: string, word = ""): number {
  for (let length = Math.min(text.length, word.length - 1); length > 0; length--)
    if (text[text.length - length] === word[0] && text.endsWith(word.slice(0, length))) return length;
  return 0;
}

const endsInHalfAPair = (text: string) => /[\ud800-\udbff]/.test(text.slice(-1));

/** Cleans streamed text, holding back an end that the next piece could make a character or the key. */
export function createCleaner(secret: string | undefined) {
  let held = "";
  return (piece: string, last = false): string => {
    const text = withoutKey(held + piece, secret);
    const end = text.length - (last ? 0 : overlap(text, secret) || Number(endsInHalfAPair(text)));
    held = text.slice(end);
    return text.slice(0, end).toWellFormed();
  };
}

export function* slices(text: string, length: number): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const slice = text.slice(start, start + length);
    const whole = slice.length > 1 && endsInHalfAPair(slice) ? slice.slice(0, -1) : slice;
    start += whole.length;
    yield whole;
  }
}

const [opening, closing] = ["<think>", "</think>"];

/** A server with no reasoning parser leaves `<think>…</think>` at the start of the text. */
export function createThinkSplitter(to: { text(piece: string): void; reasoning(piece: string): void }) {
  let place: "start" | "inside" | "after" | "text" = "start";
  let held = "";
  return (piece: string, last = false): void => {
    held += piece;
    if (place === "start") {
      const start = held.trimStart();
      if (start.startsWith(opening)) [place, held] = ["inside", start.slice(opening.length)];
      else if (last || !opening.startsWith(start) || held.length > 256) place = "text";
    }
    if (place === "inside") {
      const close = held.indexOf(closing);
      const end = close >= 0 ? close : held.length - (last ? 0 : overlap(held, closing));
      to.reasoning(held.slice(0, end));
      held = held.slice(close >= 0 ? close + closing.length : end);
      if (close >= 0) place = "after";
    }
    if (place === "after") {
      held = held.trimStart();
      if (held) place = "text";
    }
    if (place === "text") {
      to.text(held);
      held = "";
    }
  };
}
