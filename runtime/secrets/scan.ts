/** Finds secrets in text with secretlint. */
export interface Span {
  start: number;
  end: number;
  rule: string;
}

// The linter's time grows with the square of its findings, so it gets a window at a time.
const [windowLength, overlap] = [64 << 10, 16 << 10];
const separator = "\n\0\n";

/** secretlint wants a long key and its last line, so it misses Ed25519 keys and those that a preview has cut. */
const privateKey =
  /-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----[\w+/=\s\\:,-]{16,}?(?:-----END [A-Z0-9 ]{1,40}-----|(?![\w+/=\s\\:,-]))/g;

/** Within a key, only what can be key material. Anything else that a guest put there stays in sight. */
const keyMaterial =
  /(?:(?:-----(?:BEGIN|END) [A-Z0-9 ]{1,40}-----|[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/=]{1,15}(?=\s{0,4}-----END))\s{0,64})+/g;

/** A URL that was used as a path has lost one of its slashes, and no rule knows it then. */
const passwordInPath = /:\/[^\s\0:/@]{1,128}:([^\s\0/@]{1,256})@/dg;

/** The letter that ends one of these would hide the start of a token. So would one of a script that has no spaces. */
const joiners =
  /(?:\p{Cc}|\\u001b)\[[\d;]{0,24}[A-Za-z]|%[0-9A-Fa-f]{2}|[\p{Lo}\p{Lm}](?=[\w-]{3})|(?<=[\w-]{3})[\p{Lo}\p{Lm}]/gu;

/** Some rules take the rest of a line, which would let a guest hide a command behind a label. */
function tightened(text: string, { start, end, rule }: Span): Span[] {
  const found = text.slice(start, end);
  const pattern = found.includes("PRIVATE KEY") ? keyMaterial : rule === "npm" ? /[\w+/=.:@~%-]+/g : /\S+/g;
  const parts = [...found.matchAll(pattern)].slice(0, pattern === keyMaterial ? undefined : 1);
  return parts.map(({ index, 0: part }) => ({
    start: start + index,
    end: start + index + part.trimEnd().length,
    rule,
  }));
}

async function loadLinter() {
  const [{ lintSource }, { secretLintProfiler }, preset] = await Promise.all([
    import("@secretlint/core"),
    import("@secretlint/profiler"),
    import("@secretlint/secretlint-rule-preset-recommend"),
  ]);
  // It would keep an entry for every scan.
  secretLintProfiler.setEnabled(false);
  const rules = preset.rules
    // With that rule, recorded text could switch the scan off by a comment.
    .filter(({ meta }) => !meta.id.endsWith("filter-comments"))
    .map((rule) => ({ id: rule.meta.id, rule, options: { enableIDScanRule: true } }));
  // The name turns on the rule for `_authToken`.
  const source = { filePath: ".npmrc", contentType: "text" } as const;
  return async (content: string) =>
    (
      await lintSource({
        source: { ...source, content },
        options: { config: { rules }, noPhysicFilePath: true },
      })
    ).messages;
}

export async function createScanner() {
  const lint = await loadLinter();

  async function spansIn(text: string): Promise<Span[]> {
    const spans: Span[] = [...text.matchAll(privateKey)].map(({ index, 0: key }) => ({
      start: index,
      end: index + key.length,
      rule: "privatekey",
    }));
    for (const { indices } of text.matchAll(passwordInPath)) {
      const [start = 0, end = 0] = indices?.[1] ?? [];
      spans.push({ start, end, rule: "basicauth" });
    }
    for (let from = 0; from === 0 || from + overlap < text.length; from += windowLength - overlap) {
      const content = text.slice(from, from + windowLength);
      for (const { range, data, ruleId } of await lint(content)) {
        // Some rules give the secret's length with the start of its label, so the secret itself is looked for.
        const length = range[1] - range[0];
        const secret = Object.values(data ?? {}).find((value) => String(value).length === length);
        const at = Math.max(range[0], typeof secret === "string" ? content.indexOf(secret, range[0]) : 0);
        spans.push({ start: from + at, end: from + at + length, rule: ruleId.replace(/.*-rule-/, "") });
      }
    }
    return spans.flatMap((span) => tightened(text, span));
  }

  /** For each text, its secrets in order. They do not overlap. */
  return async function scan(texts: string[]): Promise<Span[][]> {
    // In JSON that is itself text, the letter of an escape would hide the start of a token.
    const joined = texts
      .join(separator)
      .replace(/\\[nrt]/g, " \n")
      .replaceAll('\\"', ' "');
    const parted = joined.replace(joiners, (joiner) => " ".repeat(joiner.length));
    const spans = (await spansIn(joined)).concat(parted === joined ? [] : await spansIn(parted));
    const found: Span[][] = texts.map(() => []);
    let [index, offset] = [0, 0];
    const lengthAt = () => texts[index]?.length ?? Number.POSITIVE_INFINITY;
    for (const { start, end, rule } of spans.sort((a, b) => a.start - b.start)) {
      while (start >= offset + lengthAt() + separator.length)
        offset += (texts[index++]?.length ?? 0) + separator.length;
      const span = { start: start - offset, end: Math.min(end - offset, lengthAt()), rule };
      const last = found[index]?.at(-1);
      if (last && span.start <= last.end) last.end = Math.max(last.end, span.end);
      else if (span.start < span.end) found[index]?.push(span);
    }
    return found;
  };
}
