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
    return spans.sort((a, b) => a.start - b.start);
  }

  /** For each text, its secrets in order. They do not overlap. */
  return async function scan(texts: string[]): Promise<Span[][]> {
    // In JSON that is itself text, the letter of an escape would hide the start of a token.
    const joined = texts
      .join(separator)
      .replace(/\\[nrt]/g, " \n")
      .replaceAll('\\"', ' "');
    const found: Span[][] = texts.map(() => []);
    let [index, offset] = [0, 0];
    const lengthAt = () => texts[index]?.length ?? Number.POSITIVE_INFINITY;
    for (const { start, end, rule } of await spansIn(joined)) {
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
