/** The arguments and result of the kernel's `exec`. */
import * as z from "zod";
import { delaySchema } from "./grants.ts";

/** Linux refuses an argument or a variable of 128 KiB. */
export const argumentSchema = z
  .string()
  .max(131_071)
  .refine((text) => !text.includes("\0"), "it cannot hold a NUL character");

export const variableSchema = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, "use letters, digits and _, and no digit first");

export const commandLimitsSchema = z.strictObject({
  timeMs: delaySchema.min(1).optional().describe("Time on the clock."),
  memoryMb: z
    .int()
    .min(16)
    .max(1 << 20)
    .optional()
    .describe("The default is 2048."),
  tasks: z
    .int()
    .min(8)
    .max(1 << 15)
    .optional()
    .describe("Threads and processes. The default is 512."),
  outputBytes: z.int().min(0).optional().describe("Both streams together. The default is 1 GiB."),
});

export const commandFields = {
  cwd: argumentSchema.optional(),
  env: z.record(variableSchema, argumentSchema).optional(),
  limits: commandLimitsSchema.optional(),
};

export const execSchema = z.strictObject({
  args: z.array(argumentSchema).max(16_384).default([]),
  ...commandFields,
  stdin: z.string().optional(),
  /** Streams the output in this encoding. */
  stream: z.enum(["text", "base64"]).optional(),
  mergeStderr: z.boolean().optional(),
  /** false leaves the output out of the result, and so out of the record, since it may repeat a key. */
  capture: z.boolean().optional(),
});

/** The target that runs `services/NAME/parser/main.ts`, if no handle is mounted. */
export const parserPath = (name: string): string => `/nucleus/parsers/${name}.cjs`;

export const inputChunkSchema = z.union([z.string(), z.strictObject({ base64: z.base64() })]);

export type CommandLimits = z.infer<typeof commandLimitsSchema>;
export type ExecArgs = z.infer<typeof execSchema>;
export type CommandChunk = { started?: true; stdout?: string; stderr?: string };

export interface CommandResult {
  /** A signal shows as 128 plus its number. */
  status: number;
  /** Why the kernel ended it, if it did. */
  stopped?: "time" | "memory" | "tasks" | "output" | "mask";
  /** The head and tail of each stream. */
  stdout: string;
  stderr: string;
  size: { stdout: number; stderr: number };
  dropped: { stdout: number; stderr: number };
  /** What it created where it may not, and where that is now. */
  movedAside?: { path: string; to: string }[];
}
