/** What a model is shown of a result whose shape Nucleus does not know. */
import * as z from "zod";
import { imageSchema } from "../../../services/model/interface.ts";
import type { Rendered } from "./tool.ts";

const mostImages = 8;

const blockSchema = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  data: z.string().optional(),
  mimeType: z.string().optional(),
  uri: z.string().optional(),
  resource: z.looseObject({ uri: z.string(), text: z.string().optional() }).optional(),
});

/** MCP's form, which a tool of the user's may take too. */
const contentSchema = z.object({
  content: z.array(blockSchema),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().optional(),
});

export function renderContent(value: unknown): Rendered {
  const { data } = contentSchema.safeParse(value);
  if (!data) return { text: typeof value === "string" ? value : (JSON.stringify(value) ?? "Done.") };
  const images: NonNullable<Rendered["images"]> = [];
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
    if (resource) return resource.text ?? `[${resource.uri} is not text.]`;
    const image = type === "image" ? imageSchema.safeParse({ mediaType: mimeType, base64 }).data : undefined;
    if (!image || images.length === mostImages) return `[${mimeType ?? type} cannot be shown.]`;
    images.push(image);
    return "[An image.]";
  }
  const text =
    data.content.map(textOf).join("\n") || (JSON.stringify(data.structuredContent) ?? "(Nothing.)");
  return { text, ...(images.length > 0 && { images }), ...(data.isError && { failed: true }) };
}
