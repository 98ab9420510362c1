import * as z from "zod";
import type { BuiltinService, KeySource } from "../../sdk/builtin.ts";
import { parserPath } from "../../sdk/command.ts";
import { everything, normalisePattern, normaliseTarget } from "../../sdk/targets/index.ts";
import { ambiguousPath } from "../../sdk/targets/url.ts";

const token = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not an HTTP token");

/** What a URL has besides its target. */
const rest = {
  query: z.string().max(16_384).optional().describe("Without its question mark."),
  path: z
    .string()
    .max(16_384)
    .startsWith("/")
    .optional()
    .describe("A path that no target can spell, as with %2F. The target is then the origin, granted whole."),
};

/** Bytes stream in both directions as `{ base64 }` chunks. */
const ops = {
  /** Follows redirects. Gives a `Page`, and streams a `Redirect` before it refuses one. */
  fetch: {
    description: "Reads a page as Markdown, or any other text.",
    readOnly: true,
    input: z.strictObject({
      ...rest,
      raw: z.boolean().default(false).describe("Leaves HTML as it is."),
      offset: z.int().min(0).default(0).describe("In characters."),
      maxChars: z.int().min(2).max(500_000).default(100_000),
    }),
  },
  /** Follows redirects. Streams a `ResponseHead` and then the body, or a `Redirect` before it refuses one. */
  download: { description: "Streams the bytes of a URL.", readOnly: true, input: z.strictObject(rest) },
  /**
   * Follows no redirect, and decodes nothing unless a credential was sent. The call's input is the body.
   * Streams a `ResponseHead`, and then the body.
   */
  request: {
    description: "Makes one HTTP request.",
    input: z.strictObject({
      method: token.default("GET"),
      ...rest,
      headers: z.array(z.tuple([token, z.string().regex(/^[\t -~\x80-\xff]*$/)])).default([]),
      /** For a call that takes no input stream, as one behind `ask`. */
      base64: z.base64().optional(),
      /** Arguments are recorded, and these may hold a key: the input begins with `{ query, headers }`. */
      headInInput: z.boolean().optional(),
    }),
  },
  /** The target is an origin. Streams `{ connected: true }`, and then bytes. The end of the input half-closes it. */
  connect: { description: "Opens a tunnel to an origin.", subtree: true, input: z.strictObject({}) },
  /** The target is `searchTarget` of the service's settings. Gives `{ results: SearchResult[] }`. */
  search: {
    description: "Searches the web.",
    readOnly: true,
    input: z.strictObject({
      query: z.string().trim().min(1).max(400),
      count: z.int().min(1).max(20).default(8),
    }),
  },
};

export interface ResponseHead {
  status: number;
  /** Names are in lower case. Those that concern one connection, such as `transfer-encoding`, are left out. */
  headers: [string, string][];
}

export const redirectStatuses: readonly number[] = [301, 302, 303, 307, 308];

/** Where a redirect leads that the handle does not cover. The call then ends in `denied`. */
export interface Redirect {
  redirect: string;
}

export interface Page {
  /** After any redirects. */
  url: string;
  status: number;
  /** The media type. */
  type: string;
  title?: string;
  /** Empty if `binary`. */
  text: string;
  binary?: true;
  /** Of the whole text, in characters. */
  length: number;
  /** The offset of what follows, if anything does. */
  next?: number;
}

export interface SearchResult {
  title: string;
  url: string;
  snippet: string;
}

/** A URL as a call's target and arguments. It checks nothing, and works in an isolate. */
export function splitUrl(url: string): { target: string; query?: string; path?: string } {
  const [, origin = "", path = "", query] = /^((?:\w+:\/\/)?[^/?#]*)([^?#]*)(?:\?([^#]*))?/.exec(url) ?? [];
  return ambiguousPath.test(path) ? { target: `${origin}/`, query, path } : { target: origin + path, query };
}

/** The same, with the target normalised. Throws `invalid`. It needs `URL`, which an isolate lacks. */
export function callFor(url: string): ReturnType<typeof splitUrl> {
  const parts = splitUrl(url);
  return { ...parts, target: normaliseTarget("url", parts.target) };
}

function accepts(read: (text: string) => string) {
  return (text: string) => {
    try {
      return read(text) !== everything;
    } catch {
      return false;
    }
  };
}

const key = {
  keyEnv: z
    .string()
    .regex(/^[A-Za-z_]\w*$/)
    .optional()
    .describe("The environment variable that holds the key."),
  keyFile: z.string().min(1).optional().describe("The file that holds the key. No agent can read it."),
};
const hasKey = ({ keyEnv, keyFile }: { keyEnv?: string; keyFile?: string }) => Boolean(keyEnv ?? keyFile);
const delay = z.int().min(1).max(86_400_000).optional();

const credential = z
  .strictObject({
    header: token.optional().describe('The default is "Authorization".'),
    prefix: z
      .string()
      .regex(/^[ -~]*$/)
      .optional()
      .describe(
        'What comes before the key. The default is "Bearer " for Authorization, and otherwise nothing.',
      ),
    ...key,
  })
  .refine(hasKey, 'give "keyEnv" or "keyFile"');

const search = z
  .strictObject({
    use: z.enum(["searxng", "brave"]),
    baseUrl: z
      .string()
      .refine(
        accepts((text) => normaliseTarget("url", text)),
        "write an http or https URL, with no query or password",
      )
      .optional()
      .describe("Where a SearXNG instance is. Brave has a default."),
    ...key,
  })
  .refine(({ use, baseUrl }) => use !== "searxng" || baseUrl, 'SearXNG needs "baseUrl"')
  .refine((entry) => entry.use !== "brave" || hasKey(entry), 'Brave needs "keyEnv" or "keyFile"');

/** What the settings' `web` holds. */
export const webFields = {
  search: search.optional().describe("The back end of web_search."),
  credentials: z
    .record(z.string(), credential)
    .superRefine((entries, context) => {
      const isPattern = accepts((text) => normalisePattern("url", text));
      for (const entry of Object.keys(entries).filter((each) => !isPattern(each))) {
        const message = "write HOST, *.HOST, HOST:PORT or https://HOST/PATH";
        context.addIssue({ code: "custom", path: [entry], message });
      }
    })
    .optional()
    .describe("By host: a header that the service adds, and that no agent sees. It grants nothing."),
  publicOnly: z
    .array(
      z.string().refine(
        accepts((text) => normalisePattern("url", text)),
        "write HOST, HOST:PORT or https://HOST/PATH",
      ),
    )
    .optional()
    .describe("Entries of grants that reach only public addresses, though they name a host in full."),
  maxPageBytes: z
    .int()
    .min(1)
    .max(2 ** 25)
    .optional()
    .describe("Once decompressed. The default is 8 MiB."),
  maxDownloadBytes: z.int().min(1).optional().describe("Once decompressed. The default is 64 MiB."),
  maxRedirects: z.int().min(0).max(20).optional().describe("The default is 10."),
  fetchTimeoutMs: delay.describe("To receive a page, a download or results. The default is 1 minute."),
  convertTimeoutMs: delay.describe("For making one page Markdown. The default is 20 seconds."),
  idleTimeoutMs: delay.describe("The longest silence of a request or a tunnel. The default is 5 minutes."),
};

export type WebSettings = z.infer<z.ZodObject<typeof webFields>>;

const searchPaths = { searxng: "search", brave: "res/v1/web/search" };

/** Nothing if no back end is configured. */
export function searchTarget({ search }: WebSettings): string | undefined {
  if (!search) return undefined;
  const base = (search.baseUrl ?? "https://api.search.brave.com").replace(/\/+$/, "");
  return normaliseTarget("url", `${base}/${searchPaths[search.use]}`);
}

/** No host is written so. */
export const searchKey = "(search)";

function keys({ search, credentials = {} }: WebSettings): KeySource[] {
  const sources = Object.entries(credentials).map(([name, { keyEnv, keyFile }]) => ({
    ...{ name, at: ["credentials", name] },
    ...{ keyEnv, keyFile },
  }));
  if (!search) return sources;
  return [...sources, { name: searchKey, at: ["search"], keyEnv: search.keyEnv, keyFile: search.keyFile }];
}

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
  kernelGrant: { ops: ["exec"], scope: [parserPath("web")] },
  keys,
} as const satisfies BuiltinService;
