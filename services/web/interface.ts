import * as z from "zod";
import type { BuiltinService } from "../../sdk/builtin.ts";

const query = z.string().optional().describe("Without its question mark.");

/** Bytes stream in both directions as `{ base64 }` chunks. */
const ops = {
  /** Follows redirects. */
  fetch: {
    description: "Reads a page as Markdown, or any other text.",
    readOnly: true,
    input: z.strictObject({ query }),
  },
  /** Follows redirects. Streams a `ResponseHead`, and then the body. */
  download: { description: "Streams the bytes of a URL.", readOnly: true, input: z.strictObject({ query }) },
  /** Follows no redirect, and decodes nothing. The call's input is the body. Streams a `ResponseHead`, and then the body. */
  request: {
    description: "Makes one HTTP request.",
    input: z.strictObject({
      method: z.string().default("GET"),
      query,
      headers: z.array(z.tuple([z.string(), z.string()])).default([]),
      /** For a call that takes no input stream, as one behind `ask`. */
      base64: z.base64().optional(),
    }),
  },
  /** The target is an origin. Streams `{ connected: true }`, and then bytes. The end of the input half-closes it. */
  connect: { description: "Opens a tunnel to an origin.", input: z.strictObject({}) },
  /** The target is `searchTarget` of the service's settings. */
  search: { description: "Searches the web.", readOnly: true, input: z.strictObject({ query: z.string() }) },
};

export interface ResponseHead {
  status: number;
  headers: [string, string][];
}

/** What the settings' `web` holds. */
export const webFields = {};

export type WebSettings = z.infer<z.ZodObject<typeof webFields>>;

/** Nothing if no back end is configured. */
export const searchTarget = (_settings: WebSettings): string | undefined => undefined;

export const web = {
  targets: "url",
  ops,
  options: {
    ...webFields,
    allowPrivate: z
      .boolean()
      .optional()
      .describe("Dials a private address for any host that a call may name."),
  },
  network: true,
  keys: () => [],
} as const satisfies BuiltinService;
