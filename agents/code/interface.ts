import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import type { Places, Served, ToolName } from "../loop/interface.ts";
import type { Listed } from "../loop/toolsets.ts";

/** `source` is JavaScript that declares `async function main(tools)`. */
export interface CodeTask {
  source: string;
  tools: ToolName[];
  listed: Listed[];
  served: Served[];
  timeMs: number;
  places: Places;
}

export const codeResultSchema = z.object({
  printed: z.string(),
  error: z.string().optional(),
  missing: z.string().optional(),
  /** One of its calls has ended the turn. */
  ends: z.boolean().optional(),
});

export type CodeResult = z.infer<typeof codeResultSchema>;

export const tooLate = (timeMs: number): NucleusError =>
  new NucleusError("timeout", `the code did not end within its timeout of ${timeMs / 1000} s`);
