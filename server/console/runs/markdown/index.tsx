/** A model's or a person's text: Markdown with formulas. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { createBlocks } from "./blocks.ts";
import { FormulaView } from "./formula.tsx";
import { Block } from "./nodes.tsx";
import { partsOf } from "./tokens.ts";

/** Preact skips a node that it has drawn before, so each block is parsed once. */
function createReader(pieces: readonly string[]) {
  const blocks = createBlocks();
  const nodes: VNode[] = [];
  let [read, last] = [0, <Block key="last" source="" />];
  return () => {
    if (read < pieces.length) {
      blocks.add(pieces.slice(read).join(""));
      read = pieces.length;
      for (const source of blocks.settled.slice(nodes.length))
        nodes.push(<Block key={nodes.length} source={source} />);
      last = <Block key={nodes.length} source={blocks.last()} />;
    }
    return [...nodes, last];
  };
}

/** A node for each block. `text` is whole, or is a list of pieces that only grows. */
const useBlocks = (text: string | readonly string[]): VNode[] =>
  useMemo(() => createReader(typeof text === "string" ? [text] : text), [text])();

export function Markdown({ text }: { text: string | readonly string[] }) {
  return <div class="prose">{useBlocks(text)}</div>;
}

/** One line of text, with its formulas set and nothing else. */
export const Line = ({ text }: { text: string }) => (
  <span class="line">
    {partsOf(text).map((part) =>
      typeof part === "string" ? part : <FormulaView {...part} display={false} />,
    )}
  </span>
);
