/** A formula, set by KaTeX as DOM nodes. One that it cannot set, or that is too large, shows as its source. */
import katex, { type KatexOptions } from "katex";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

const most = { length: 4000, nodes: 20_000, expansions: 500, ems: 20 };

/** A definition multiplies its text, and `alignat` makes as many columns as it is told to. */
const multiplies =
  /\\(?:[gex]?def|(?:future)?let|(?:re)?newcommand|providecommand)(?![a-zA-Z])|align(?:ed)?at\*?\s*\}(?!\s*\{\d{1,2}\})/;

interface Laid {
  children?: Laid[];
  attributes?: Record<string, string>;
  style?: Record<string, string>;
  toNode(): Node;
}

/** `render` would set a few `style` attributes, which the page's policy refuses. This is the step before that. */
const { __renderToDomTree: layOut } = katex as unknown as {
  __renderToDomTree(tex: string, options: KatexOptions): Laid;
};

/** KaTeX has no labels, and would count equations through the whole page. So each shows its label, and no number. */
function withLabels(tex: string): string {
  const nameOf = (label: string) => label.replaceAll("_", "\\_");
  const isTagged = tex.includes("\\tag");
  return tex
    .replace(/(\\(?:begin|end)\{(?:equation|align|alignat|gather))\}/g, "$1*}")
    .replace(/\\label\{([^{}]*)\}/g, (_, label) => (isTagged ? "" : `\\tag{${nameOf(label)}}`))
    .replace(/\\(?:eq)?ref\{([^{}]*)\}/g, (_, label) => `\\text{(${nameOf(label)})}`);
}

function typeset(tex: string, displayMode: boolean): Node | undefined {
  if (tex.length > most.length || multiplies.test(tex)) return undefined;
  try {
    const limits = { maxExpand: most.expansions, maxSize: most.ems };
    const root = layOut(withLabels(tex), { displayMode, trust: false, strict: "ignore", ...limits });
    const nodes = [root];
    for (const { children = [], attributes, style } of nodes) {
      if (nodes.push(...children) > most.nodes) return undefined;
      // Colour is kept for verdicts, which no text may imitate. A phantom stays unseen.
      for (const name of ["style", "mathcolor", "mathbackground"]) delete attributes?.[name];
      for (const name of ["color", "backgroundColor", "borderColor"])
        if (style?.[name] !== "transparent") delete style?.[name];
    }
    return root.toNode();
  } catch {
    return undefined;
  }
}

export function FormulaView({ tex, raw, display }: { tex: string; raw: string; display: boolean }) {
  const holder = useRef<HTMLSpanElement>(null);
  const node = useMemo(() => typeset(tex, display), [tex, display]);
  useLayoutEffect(() => node && holder.current?.replaceChildren(node), [node]);
  if (!node) return <code class="unset">{raw.trim()}</code>;
  return <span ref={holder} class={display ? "formula" : undefined} />;
}
