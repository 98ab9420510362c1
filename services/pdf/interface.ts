import * as z from "zod";
import type { BuiltinService } from "../../sdk/builtin.ts";
import { parserPath } from "../../sdk/command.ts";

export const pagesSchema = z
  .string()
  .max(200)
  .regex(
    /^ *[1-9]\d* *(- *([1-9]\d*)? *)?(, *[1-9]\d* *(- *([1-9]\d*)? *)?)*$/,
    'write pages as "3", "1-4,9" or "12-"',
  );

const ops = {
  /** Gives a `PdfText`. With the loan `web`, it streams a `Redirect` before it refuses one. */
  read: {
    description: "Gives a PDF's text and metadata.",
    readOnly: true,
    input: z.strictObject({
      pages: pagesSchema.default("1-"),
      offset: z.int().min(0).default(0).describe("Characters to pass over on the first of the pages."),
      maxChars: z.int().min(100).max(500_000).default(100_000),
    }),
  },
};

export const pdfTextSchema = z.object({
  pageCount: z.int(),
  /** Of title, author, subject, keywords, creator, producer, created and modified, those that it states. */
  metadata: z.record(z.string(), z.string()),
  pages: z.array(z.object({ page: z.int(), text: z.string() })),
  /** The arguments that read on, if `maxChars` was reached. */
  next: z.object({ pages: z.string(), offset: z.int().optional() }).optional(),
  /** Why some text may be missing. */
  warning: z.string().optional(),
});

export type PdfRequest = z.infer<typeof ops.read.input>;
export type PdfText = z.infer<typeof pdfTextSchema>;

/** What the settings' `pdf` holds. */
export const pdfFields = {
  maxBytes: z.int().min(1).optional().describe("The largest file. The default is 64 MiB."),
  parseMemoryMb: z.int().min(64).max(16_384).optional().describe("For one call. The default is 512."),
  parseTimeoutMs: z
    .int()
    .min(1)
    .max(86_400_000)
    .optional()
    .describe("For one call. The default is 1 minute."),
};

export type PdfSettings = z.infer<z.ZodObject<typeof pdfFields>>;

/** The target is a path of the loan `files`, or a URL of the loan `web`. */
export const pdf = {
  targets: "name",
  ops,
  options: pdfFields,
  kernelGrant: { ops: ["exec"], scope: [parserPath("pdf")] },
} as const satisfies BuiltinService;
