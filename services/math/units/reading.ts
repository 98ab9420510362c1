/** How the names of a call are read. */
import { parseText } from "../grammar.ts";
import { refuse } from "../tokens.ts";
import type { Tree } from "../tree.ts";

/** Under the spelling that expressions have, so that the key ω serves omega. */
export function bySymbol<Value>(
  given: Record<string, Tree>,
  read: (tree: Tree) => Value,
): Map<string, Value> {
  return new Map(
    Object.entries(given).map(([key, tree]) => {
      const name = parseText(key.slice(0, 100));
      return ["symbol" in name ? name.symbol : refuse(`${JSON.stringify(key)} is not one name`), read(tree)];
    }),
  );
}

/** A sentence for the note, since a caller may have meant something else by c or m. */
export function readAs(what: string, names: Set<string>): string {
  const listed = [...names].filter((name) => name !== "pi");
  return listed.length > 0 ? ` Read as ${what}: ${listed.join(", ")}.` : "";
}
