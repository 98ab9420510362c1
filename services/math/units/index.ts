/** The tools for dimensions and units. */
import { refuse } from "../tokens.ts";
import type { MathResult } from "../tree.ts";
import { dimension } from "./dimension.ts";
import { Inconsistent } from "./quantity.ts";
import { quantity } from "./value.ts";

export function runUnitTool(tool: string, input: never): MathResult {
  try {
    return tool === "dimension" ? dimension(input) : quantity(input);
  } catch (error) {
    if (error instanceof Inconsistent) refuse(`the units do not agree. ${error.message}`);
    throw error;
  }
}
