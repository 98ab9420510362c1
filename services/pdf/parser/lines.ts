/** From the pieces of text on a page to lines. Pure. */
export interface Piece {
  str: string;
  /** Its matrix: scale and rotation, then position. */
  transform: number[];
  hasEOL: boolean;
}

interface Placed {
  size: number;
  baseline: number;
}

function placeOf({ transform: [, skew = 0, , size = 0, , baseline = 0] }: Piece): Placed | undefined {
  return Math.abs(skew) < 1e-6 && size > 0 ? { size, baseline } : undefined;
}

/** Smaller type just above or below the line is an exponent or an index: without a mark, 10² would read 102. */
function markOf(piece: Placed | undefined, line: Placed | undefined): "^" | "_" | undefined {
  if (!piece || !line || piece.size > line.size * 0.85) return undefined;
  const rise = (piece.baseline - line.baseline) / line.size;
  if (rise > 0.2 && rise < 0.85) return "^";
  return rise < -0.08 && rise > -0.55 ? "_" : undefined;
}

export function linesOf(pieces: Piece[]): string {
  const parts: string[] = [];
  let line: Placed | undefined;
  let script: { mark: string; text: string } | undefined;
  // It is dropped if a script follows, since the step up or down can look like a space or a new line.
  let gap = "";

  function endScript(): void {
    if (script) parts.push(script.mark, [...script.text].length > 1 ? `{${script.text}}` : script.text);
    script = undefined;
  }

  for (const piece of pieces) {
    const text = piece.str;
    if (text.trim()) {
      const place = placeOf(piece);
      const mark = markOf(place, line);
      if (mark !== script?.mark) endScript();
      if (mark) script = { mark, text: script ? script.text + gap.replace("\n", " ") + text : text };
      else {
        const staysOnLine = place && line && Math.abs(place.baseline - line.baseline) < line.size * 0.1;
        parts.push(staysOnLine ? gap.replace("\n", " ") : gap, text);
        line = place;
      }
      gap = "";
    } else gap ||= text && " ";
    if (piece.hasEOL) gap = "\n";
  }
  endScript();
  return parts.join("").trim().toWellFormed();
}
