import * as z from "zod";
import type { BuiltinService } from "../../sdk/builtin.ts";

const ops = {
  read: { description: "Gives a PDF's text and metadata.", readOnly: true, input: z.strictObject({}) },
};

/** The target is a path of the loan `files`, or a URL of the loan `web`. */
export const pdf = { targets: "name", ops, options: {} } as const satisfies BuiltinService;
