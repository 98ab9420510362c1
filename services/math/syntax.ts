/** What a caller may give as an expression: text, a number, `[head, ...arguments]` or an array of entries. */
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import { deepest, parseText, tooDeep } from "./grammar.ts";
import { callOf, reserved } from "./heads.ts";
import { refuse } from "./tokens.ts";
import type { Tree } from "./tree.ts";

const longest = 20_000;
const signs = new Map(Object.entries({ "+": "add", "*": "mul", "/": "div", "^": "pow" }));

function treeOf(given: unknown, depth: number): Tree {
  if (depth > deepest) refuse(tooDeep);
  if (typeof given === "string") return parseText(given);
  if (typeof given === "number") {
    if (Number.isInteger(given) && !Number.isSafeInteger(given))
      refuse("JSON rounds a number this large. Give it as text");
    return parseText(String(given));
  }
  if (!Array.isArray(given)) return refuse('give an expression as text, such as "x^2/2"');
  const inner = (items: unknown[]) => items.map((item) => treeOf(item, depth + 1));
  const [first, ...rest] = given;
  const head = typeof first === "string" ? (signs.get(first) ?? first) : "";
  return reserved.has(head) ? callOf(head, inner(rest)) : callOf("list", inner(given));
}

/** A chain such as a/b/c deepens a tree with no nesting in the text. */
function requireShallow(tree: Tree, depth: number): void {
  if (depth > deepest) refuse(tooDeep);
  if ("call" in tree) for (const arg of tree.args) requireShallow(arg, depth + 1);
}

export const expression: z.ZodType<Tree> = z
  .unknown()
  .transform((given, context) => {
    try {
      if ((typeof given === "string" ? given : JSON.stringify(given ?? "")).length > longest)
        refuse(`an expression may have at most ${longest} characters`);
      const tree = treeOf(given, 0);
      requireShallow(tree, 0);
      return tree;
    } catch (error) {
      if (!(error instanceof NucleusError)) throw error;
      context.addIssue(error.message);
      return z.NEVER;
    }
  })
  // Small models, and the grammars that constrain them, do best with plain strings.
  .meta({ type: "string" });
