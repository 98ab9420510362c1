import * as z from "zod";
import { failureOf, NucleusError } from "../../../sdk/errors.ts";
import { fileLimits } from "../../../services/files/interface.ts";
import type { Image } from "../../../services/model/interface.ts";
import type { Access } from "../access.ts";
import { startOf } from "../text.ts";
import { type ToolCallContext, type Tools, tool } from "./tool.ts";

const path = z
  .string()
  .min(1)
  .refine((text) => !/^~(\/|$)/.test(text), "~ is not expanded, so write the whole path")
  .describe("Relative to the project, or absolute.");
const maxScannedBytes = 64 << 20;
/** Left free for saying where to read on. */
const noteLength = 150;

/** By how the base64 begins, since a server refuses an image whose type is not as stated. */
export const imageTypes: [RegExp, Image["mediaType"]][] = [
  [/^iVBORw0KGg/, "image/png"],
  [/^\/9j\//, "image/jpeg"],
  [/^R0lGOD/, "image/gif"],
  [/^UklGR.{6}XRUJQ/, "image/webp"],
];

const readResult = z.object({
  text: z.string(),
  firstLine: z.int(),
  nextLine: z.int().optional(),
  /** The text is only the start of one line. */
  cut: z.boolean().optional(),
  image: z.object({ mediaType: z.enum(imageTypes.map(([, type]) => type)), base64: z.string() }).optional(),
});

async function readImage(access: Access, file: string, signal?: AbortSignal) {
  const range = { encoding: "base64", length: fileLimits.readBytes };
  const { base64, next } = await access.file<{ base64: string; next: number | null }>(
    "read",
    file,
    range,
    signal,
  );
  const mediaType = imageTypes.find(([start]) => start.test(base64))?.[1];
  if (!mediaType) throw new NucleusError("invalid", `${file} is not a PNG, JPEG, GIF or WebP image`);
  if (next !== null)
    throw new NucleusError(
      "limit",
      `${file} is over ${fileLimits.readBytes} bytes. Read a smaller copy of it`,
    );
  return { text: `The image ${file}.`, firstLine: 1, image: { mediaType, base64 } };
}

const notText = (file: string) =>
  new NucleusError(
    "invalid",
    `${file} is not UTF-8 text. ${/\.pdf$/i.test(file) ? "Use read_pdf" : "Look at it with exec"}`,
  );

/** Each with its line ending. A line that is longer than `room` comes cut, so that memory stays bounded. */
async function* linesOf(access: Access, file: string, { signal, room }: ToolCallContext) {
  let held = "";
  for (let offset: number | null = 0; offset !== null; ) {
    if (offset > maxScannedBytes)
      throw new NucleusError("limit", `only the first ${maxScannedBytes} bytes can be read so. Use exec`);
    const range: { text: string; next: number | null } = await access.file("read", file, { offset }, signal);
    if (offset === 0 && range.text.slice(0, 8000).includes("\0")) throw notText(file);
    const [first = "", ...rest] = range.text.split(/(?<=\n)/);
    const lines = [held.slice(0, room) + first, ...rest];
    held = lines.at(-1)?.endsWith("\n") ? "" : (lines.pop() ?? "");
    yield* lines;
    offset = range.next;
  }
  if (held) yield held;
}

async function readLines(
  access: Access,
  file: string,
  firstLine: number,
  limit: number,
  call: ToolCallContext,
) {
  let text = "";
  let number = 0;
  const length = call.room - noteLength;
  for await (const line of linesOf(access, file, call)) {
    if (++number < firstLine) continue;
    const fits = text.length + line.length <= length;
    if (number >= firstLine + limit || (text !== "" && !fits)) return { text, firstLine, nextLine: number };
    if (!fits) return { text: startOf(line, length), firstLine, nextLine: number + 1, cut: true };
    text += line;
  }
  if (firstLine > Math.max(number, 1)) throw new NucleusError("invalid", `${file} has only ${number} lines`);
  return { text, firstLine };
}

/** Looking first spares a person an approval for a call that could only fail. */
const isMissing = (access: Access, file: string) =>
  access.locate(file, "stat").allowed &&
  access.file("stat", file).then(
    () => false,
    (error) => failureOf(error).code === "not_found",
  );

async function makeFoldersFor(access: Access, file: string, signal?: AbortSignal): Promise<void> {
  const folder = access.absolute(`${file}/..`);
  if (!(await isMissing(access, folder))) return;
  await makeFoldersFor(access, folder, signal);
  await access.file("mkdir", folder, {}, signal).catch((error) => {
    if (failureOf(error).code !== "exists") throw error;
  });
}

const entrySchema = z.object({ name: z.string(), type: z.enum(["file", "directory", "symlink", "other"]) });
export type Listing = { entries: z.infer<typeof entrySchema>[]; next?: string };
const marks = { file: "", directory: "/", symlink: "@", other: "" };
const sized = z.object({ size: z.int() });

export const fileTools = (access: Access): Tools => ({
  read_file: tool({
    description: "Reads a text file or a range of its lines, or shows an image.",
    input: z.strictObject({
      path,
      offset: z.int().min(0).optional().describe("The first line, from 1."),
      limit: z.int().min(1).optional().describe("How many lines."),
    }),
    output: readResult,
    readOnly: true,
    run: ({ path, offset, limit = Number.POSITIVE_INFINITY }, call): Promise<z.infer<typeof readResult>> =>
      /\.(png|jpe?g|gif|webp)$/i.test(path)
        ? readImage(access, path, call.signal)
        : readLines(access, path, offset || 1, limit, call).catch((error) => {
            if (!/is not UTF-8/.test(error.message)) throw error;
            throw notText(path);
          }),
    render({ text: exact, firstLine, nextLine, cut, image }) {
      const text = exact.replace(/^\ufeff/, "");
      if (image) return { text, images: [image] };
      if (cut)
        return `${text}\n[Line ${firstLine} is too long, and is cut: exec can show the rest. For any more lines, use offset ${nextLine}.]`;
      if (!nextLine) return text || "(The file is empty.)";
      return `${text}[Lines ${firstLine} to ${nextLine - 1}. For more, use offset ${nextLine}.]`;
    },
  }),

  write_file: tool({
    description: "Creates a file and its folders, or replaces all that a file holds.",
    input: z.strictObject({ path, content: z.string() }),
    output: sized,
    async run({ path, content }, { signal }) {
      const [canCreate, canWrite] = ["create", "write"].map((op) => access.locate(path, op).allowed);
      const isNew = canCreate && (!canWrite || (await isMissing(access, path)));
      if (isNew) await makeFoldersFor(access, path, signal);
      return access.file<{ size: number }>(isNew ? "create" : "write", path, { text: content }, signal);
    },
    render: ({ size }) => `Wrote ${size} bytes.`,
  }),

  edit_file: tool({
    description: "Replaces old_string, which must occur exactly once in the file, with new_string.",
    input: z.strictObject({ path, old_string: z.string().min(1), new_string: z.string() }),
    output: sized,
    run: ({ path, old_string, new_string }, { signal }) =>
      access
        .file<{ size: number }>("edit", path, { old: old_string, new: new_string }, signal)
        .catch((error) => {
          const { code, message } = failureOf(error);
          throw message.includes('"old"')
            ? new NucleusError(code, message.replace('"old"', "old_string"))
            : error;
        }),
    render: () => "Edited.",
  }),

  list_dir: tool({
    description: "Lists a folder. The default is the project's.",
    input: z.strictObject({ path: z.string().optional() }),
    output: z.object({ entries: z.array(entrySchema), next: z.string().optional() }),
    readOnly: true,
    run: ({ path = "." }, { signal }) => access.file<Listing>("list", path, {}, signal),
    render: ({ entries, next }) =>
      [
        ...entries.map(({ name, type }) => name + marks[type]),
        ...(next ? ["[There are more. Use glob.]"] : []),
      ].join("\n") || "(The folder is empty.)",
  }),
});
