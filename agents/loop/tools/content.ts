/** What a model is shown of a result whose shape Nucleus does not know. */
import * as z from "zod";
import type { Image } from "../../../services/model/interface.ts";
import { imageTypes } from "./files.ts";
import type { Rendered } from "./tool.ts";

const mostImages = 8;

const blockSchema = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  data: z.string().optional(),
  mimeType: z.string().optional(),
  uri: z.string().optional(),
  resource: z
    .looseObject({ uri: z.string(), text: z.string().optional(), blob: z.string().optional() })
    .optional(),
});

/** MCP's form, which a tool of the user's may take too. */
const contentSchema = z.object({
  content: z.array(blockSchema),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().optional(),
});

/** Its stated type is not believed: a model's API that refuses an image refuses every later request too. */
function imageOf(base64 = ""): Image | undefined {
  const mediaType = imageTypes.find(([start]) => start.test(base64))?.[1];
  const isBase64 = base64.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(base64.replace(/==?$/, ""));
  return mediaType && isBase64 ? { mediaType, base64 } : undefined;
}

export function renderContent(value: unknown): Rendered {
  const { data } = contentSchema.safeParse(value);
  if (!data) return { text: typeof value === "string" ? value : (JSON.stringify(value) ?? "Done.") };
  const images: Image[] = [];
  function textOf({
    type,
    text,
    data: base64,
    mimeType,
    uri,
    resource,
  }: z.infer<typeof blockSchema>): string {
    if (type === "text") return text ?? "";
    if (type === "resource_link") return `[A link to ${uri}]`;
    if (resource?.text !== undefined) return resource.text;
    const image = imageOf(resource?.blob ?? base64);
    if (!image || images.length === mostImages)
      return `[${resource?.uri ?? mimeType ?? type} cannot be shown.]`;
    images.push(image);
    return "[An image.]";
  }
  const text =
    data.content.map(textOf).join("\n") || (JSON.stringify(data.structuredContent) ?? "(Nothing.)");
  return { text, ...(images.length > 0 && { images }), ...(data.isError && { failed: true }) };
}
