/** Sorts a patch's lines by file and numbers them. It refuses nothing: a line that fits no hunk is a remark. */
interface PatchLine {
  kind: "added" | "removed" | "kept" | "remark";
  text: string;
  before?: number;
  after?: number;
}

export interface FilePatch {
  name: string;
  lines: PatchLine[];
}

const letters: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Git puts an unusual name in quotes, with its bytes in octal. */
function unquoted(name: string): string {
  if (!/^".*"$/s.test(name)) return name;
  return name.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/gs, (run, letter?: string) => {
    if (letter) return letters[letter] ?? letter;
    const octal = run.split("\\").slice(1);
    return new TextDecoder().decode(Uint8Array.from(octal, (digits) => Number.parseInt(digits, 8)));
  });
}

const nameIn = (header: string) => unquoted(header.replace(/\t.*/s, "")).replace(/^[ab]\//, "");

export function filesOf(patch: string): FilePatch[] {
  const files: FilePatch[] = [];
  let file: FilePatch | undefined;
  let [before, after, beforeLeft, afterLeft, hasHunks] = [0, 0, 0, 0, false];
  for (const text of patch ? patch.replace(/\n$/, "").split("\n") : []) {
    const inHunk = (beforeLeft > 0 || afterLeft > 0) && /^([-+ ]|$)/.test(text);
    const isGit = text.startsWith("diff --git ");
    if (!file || isGit || (!inHunk && hasHunks && text.startsWith("--- "))) {
      file = { name: "", lines: [] };
      files.push(file);
      [beforeLeft, afterLeft, hasHunks] = [0, 0, false];
    }
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(text);
    if (inHunk) {
      const kind = text[0] === "+" ? "added" : text[0] === "-" ? "removed" : "kept";
      const line: PatchLine = { kind, text };
      if (kind !== "added") [line.before, beforeLeft] = [before++, beforeLeft - 1];
      if (kind !== "removed") [line.after, afterLeft] = [after++, afterLeft - 1];
      file.lines.push(line);
    } else if (hunk) {
      [before, beforeLeft] = [Number(hunk[1]), Number(hunk[2] ?? 1)];
      [after, afterLeft, hasHunks] = [Number(hunk[3]), Number(hunk[4] ?? 1), true];
      file.lines.push({ kind: "remark", text });
    } else if (isGit) {
      // The same name twice. For a rename, a later line names it.
      const names = text.slice("diff --git ".length);
      file.name = nameIn(names.slice(Math.ceil(names.length / 2)));
    } else if (!hasHunks && /^(---|\+\+\+) /.test(text)) {
      if (text.slice(4) !== "/dev/null") file.name = nameIn(text.slice(4));
    } else if (hasHunks || !/^(index [\da-f.]+( \d+)?|=+)$/.test(text)) {
      if (text.startsWith("rename to ")) file.name = unquoted(text.slice("rename to ".length));
      file.lines.push({ kind: "remark", text });
    }
  }
  return files;
}
