/** The `memory` service, which the front answers. A call's target is the memory that it touches. */
import * as z from "zod";

export const memoryScopes = ["project", "private"] as const;
export const mostEntryLength = 500;

export const scopeSchema = z.enum(memoryScopes);

export const writeSchema = z.strictObject({
  text: z
    .string()
    .max(mostEntryLength, `an entry has at most ${mostEntryLength} characters`)
    .optional()
    .describe("One fact, in a sentence."),
  replaces: z
    .string()
    .regex(/^\[?([mp]:)?\d{1,9}\]?$/, "write it as m:12")
    .optional()
    .describe("The id of an entry that this corrects. With no text, the entry is removed."),
});

export const memoryReplySchema = z.strictObject({ text: z.string() });

export type MemoryScope = z.infer<typeof scopeSchema>;
export type MemoryWrite = z.infer<typeof writeSchema>;
export type MemoryReply = z.infer<typeof memoryReplySchema>;
