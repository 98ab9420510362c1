/** Text as people and their editors save it. */

export const notUtf8 = "not UTF-8 (it may be UTF-16). Save it as UTF-8";

/** UTF-16 with no BOM, which PowerShell's `>>` adds to any file, is valid UTF-8 with a NUL beside each letter. */
export const hasUtf16 = (text: string): boolean => /\0.\0/s.test(text);

/** Without its BOM. Gives nothing for bytes that are not UTF-8 text. */
export function decoded(bytes: Uint8Array): string | undefined {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    return hasUtf16(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

export const plainLines = (text: string): string => text.replace(/^\ufeff+/, "").replace(/\r\n?/g, "\n");

/** Advice for a character that a parser has stopped at, if a person could not see what is wrong with it. */
export function unseenAdvice(character: string): string | undefined {
  const code = `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  if (/^(?! )\p{Zs}$/u.test(character))
    return `this is a no-break space, or the like (${code}). Replace it with an ordinary space`;
  if (/^(?![\t\n\r])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]$/u.test(character))
    return `this is an invisible character (${code}). Remove it`;
  return undefined;
}

/** What a person may have called a file that is looked for by `name`, on a system that ignores case or hides endings. */
export function nearNames(name: string): string[] {
  const lower = name.toLowerCase();
  const cased = [lower, name.toUpperCase(), lower.replace(/^./, (first) => first.toUpperCase())];
  const endings = [name.replace(/\.\w+$/, (ending) => ending.toUpperCase()), `${name}.txt`];
  return [...cased, ...endings, name.replace(/\.json$/, ".jsonc")].filter((near) => near !== name);
}
