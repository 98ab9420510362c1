import * as z from "zod";
import type { BuiltinService } from "../../sdk/builtin.ts";
import { pathSchema } from "../../sdk/grants.ts";

/** A range of the default size fits in a message even if JSON must escape every byte. */
export const fileLimits = {
  rangeBytes: 512 << 10,
  readBytes: 2 << 20,
  editBytes: 16 << 20,
  listEntries: 5000,
} as const;

const nothing = z.strictObject({});

const content = z
  .strictObject({ text: z.string().optional(), base64: z.base64().optional() })
  .refine(
    ({ text, base64 }) => (text === undefined) !== (base64 === undefined),
    'give either "text" or "base64"',
  );

const ops = {
  read: {
    description:
      "Reads a file. With offset or length (in bytes), reads a range and says where the next begins.",
    readOnly: true,
    input: z.strictObject({
      offset: z.int().min(0).optional(),
      length: z.int().min(0).optional(),
      encoding: z.enum(["utf8", "base64"]).optional(),
    }),
  },
  list: {
    description: "Lists a folder, sorted by name. If the result has next, pass it as after for the rest.",
    readOnly: true,
    input: z.strictObject({ after: z.string().optional() }),
  },
  stat: { description: "Gives the type and size of a file or folder.", readOnly: true, input: nothing },
  create: { description: "Creates a file in an existing folder. Never overwrites.", input: content },
  write: { description: "Replaces the content of an existing file.", input: content },
  append: { description: "Adds to the end of an existing file.", input: content },
  edit: {
    description: "Replaces the one place in a file where old occurs.",
    input: z.strictObject({ old: z.string().min(1), new: z.string() }),
  },
  mkdir: { description: "Creates a folder in an existing folder.", input: nothing },
  remove: { description: "Removes a file, a link itself, or an empty folder.", input: nothing },
  rename: {
    description: "Moves a file, link or folder. Never overwrites.",
    input: z.strictObject({ to: z.string() }),
    otherTargets: ["to"],
    subtree: true,
  },
};

const options = {
  root: pathSchema.describe("The folder that targets are relative to."),
  accessLog: pathSchema.optional().describe("A JSONL file that gets a line for each call."),
  writeGit: z
    .boolean()
    .optional()
    .describe("Allows changes under .git, which your own git may later execute."),
};

/** The name under which the service finds its note, a file whose first line is a `Note` or is empty. */
export const noteFolder = "note";
export const draftName = /^\.nucleus-\w*\.tmp$/;

/** Paths are real, and relative to the root. */
const halfDone = z.discriminatedUnion("made", [
  z.object({ made: z.literal("draft"), path: z.string() }),
  z.object({ made: z.literal("tail"), path: z.string(), inode: z.number(), from: z.int(), to: z.int() }),
  z.object({ made: z.literal("stand-in"), path: z.string(), inode: z.number(), source: z.string() }),
]);
export const noteSchema = halfDone.and(z.object({ at: z.number() }));

export type HalfDone = z.infer<typeof halfDone>;
export type Note = z.infer<typeof noteSchema>;
export type FilesSettings = z.infer<z.ZodObject<typeof options>>;
export type Content = z.infer<typeof content>;
export type ReadRange = z.infer<typeof ops.read.input>;

export const files = {
  targets: "path",
  ops,
  options,
  rootOption: "root",
  logOption: "accessLog",
  mount: ({ writeGit }) => ({ readOps: ["read", "list"], protect: writeGit ? [] : [".git"] }),
} as const satisfies BuiltinService;
