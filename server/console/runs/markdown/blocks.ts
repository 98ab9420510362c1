/** Cuts Markdown into blocks that can each be parsed alone, so that a growing reply is never parsed again whole. */

/** The parser's worst cases grow with the square of a block, so none is much longer than this. */
export const blockLength = 6000;

const fenceStart = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
const listItem = /^(?:[-*+]|\d{1,9}[.)])\s/;

/** What would close the displayed formula that `line` leaves open. */
function formulaAfter(line: string, closer: string | undefined): string | undefined {
  let open = closer;
  for (const [mark] of line.matchAll(/`[^`]*`|\$\$|\\./g)) {
    if (open) open = mark === open ? undefined : open;
    else if (mark === "$$") open = mark;
    else if (mark === "\\[") open = "\\]";
  }
  return open;
}

export function createBlocks() {
  const settled: string[] = [];
  let [block, partLine, afterBlank] = ["", "", false];
  let fence: string | undefined;
  let formula: string | undefined;

  function settle(): void {
    if (block.trim()) settled.push(block);
    [block, formula] = [fence ? `${fence}\n` : "", undefined];
  }

  function addLine(line: string): void {
    const goesOn = /^\s/.test(line) || (listItem.test(line) && listItem.test(block));
    if ((afterBlank && !fence && !formula && !goesOn) || block.length + line.length > blockLength) settle();
    block += line;
    const bare = line.trim();
    afterBlank = bare === "";
    if (fence) fence = bare.startsWith(fence) && /^(`+|~+)$/.test(bare) ? undefined : fence;
    else {
      fence = fenceStart.exec(line)?.[1];
      if (!fence) formula = formulaAfter(line, formula);
    }
  }

  /** Between words if it can, and never inside a character. */
  function cutOf(line: string): number {
    const space = line.lastIndexOf(" ", blockLength - 1) + 1;
    if (space > blockLength / 2) return space;
    return line.slice(0, blockLength).isWellFormed() ? blockLength : blockLength - 1;
  }

  return {
    /** These never change. */
    settled,
    last: (): string => block + partLine,
    add(piece: string): void {
      for (const part of piece.split(/(?<=\n)/)) {
        partLine += part;
        while (partLine.length > blockLength) {
          const cut = cutOf(partLine.slice(0, blockLength));
          addLine(partLine.slice(0, cut));
          partLine = partLine.slice(cut);
        }
        if (!partLine.endsWith("\n")) continue;
        addLine(partLine);
        partLine = "";
      }
    },
  };
}
