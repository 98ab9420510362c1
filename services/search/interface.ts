import * as z from "zod";
import type { BuiltinService } from "../../sdk/builtin.ts";
import { argumentSchema } from "../../sdk/command.ts";

export const searchLimits = { lines: 200, mostLines: 10_000, characters: 1 << 19, timeMs: 60_000 } as const;

const limit = z.int().min(1).max(searchLimits.mostLines).optional().describe("The most lines to give.");
const pattern = argumentSchema.min(1);

const ops = {
  grep: {
    description: "Searches files for a regular expression, with ripgrep. Skips what git ignores.",
    readOnly: true,
    input: z.strictObject({
      pattern,
      glob: pattern.optional().describe("Only files that match, such as *.py."),
      ignore_case: z.boolean().optional(),
      context: z.int().min(0).max(50).optional().describe("Lines around each match."),
      limit,
    }),
  },
  glob: {
    description: "Finds files by a pattern such as src/**/*.ts. Skips folders that git ignores.",
    readOnly: true,
    input: z.strictObject({ pattern, limit }),
  },
  ast: {
    description:
      "Outlines Python, TypeScript or JavaScript. With a pattern such as log($A, $$$REST), finds code of that shape.",
    readOnly: true,
    input: z.strictObject({
      pattern: pattern.optional(),
      language: z.enum(["python", "typescript", "tsx", "javascript"]).optional(),
      limit,
    }),
  },
  git: {
    description: "Reads the git repository. show with a path and a revision gives that file as it was then.",
    readOnly: true,
    input: z.strictObject({
      command: z.enum(["status", "diff", "log", "show", "blame"]),
      revision: z
        .string()
        .regex(/^[^-\s:\0][^\s:\0]*$/, "name a commit or a range, such as HEAD~2 or main..topic")
        .optional(),
      staged: z.boolean().optional(),
      line: z.int().min(1).optional().describe("Where blame begins."),
      limit,
    }),
  },
};

export type SearchInput<Op extends keyof typeof ops> = z.infer<(typeof ops)[Op]["input"]>;

export const foundSchema = z.object({ lines: z.array(z.string()), truncated: z.boolean() });
export type Found = z.infer<typeof foundSchema>;

/** Each op is lent one file handle, as `files`. Its target is a path of that handle. `git` mounts other loans too. */
export const search = {
  targets: "path",
  ops,
  options: {},
  kernelGrant: { ops: ["exec"], scope: ["rg", "ast-grep", "git"] },
  programs: ["rg", "ast-grep"],
} as const satisfies BuiltinService;
