/** The op `search`, and its back ends. */
import { text } from "node:stream/consumers";
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import type { Header } from "./credentials.ts";
import { exchange, headerOf } from "./exchange.ts";
import { asking, limited } from "./follow.ts";
import { type SearchResult, searchKey, searchTarget, type web } from "./interface.ts";
import type { Visit } from "./visit.ts";

type Asked = z.infer<typeof web.ops.search.input>;

interface BackEnd {
  name: string;
  query(asked: Asked): Record<string, string>;
  credential(key: string): Header;
  /** Throws a `ZodError` for a reply of another shape. */
  results(reply: unknown): SearchResult[];
  advice(status: number, body: string): string | undefined;
}

const words = z.string().catch("");

const searxngReply = z.object({
  results: z.array(z.object({ url: words, title: words, content: words })),
  unresponsive_engines: z.array(z.array(z.string())).catch([]),
});

const searxng: BackEnd = {
  name: "SearXNG",
  query: ({ query }) => ({ q: query, format: "json" }),
  credential: (key) => ["authorization", `Bearer ${key}`],
  results(reply) {
    const { results, unresponsive_engines: failed } = searxngReply.parse(reply);
    // It answers 200 even when every engine has failed.
    if (results.length === 0 && failed.length > 0) {
      const engines = failed.map((pair) => pair.join(": ")).join(", ");
      throw new NucleusError(
        "failed",
        `SearXNG found nothing, and these engines failed: ${engines}. Try later`,
      );
    }
    return results.map(({ url, title, content }) => ({ title, url, snippet: content }));
  },
  advice: (status) => (status === 403 ? 'Add "json" to search.formats in its settings.yml' : undefined),
};

/** It has no `web` if nothing was found. */
const braveReply = z.object({
  type: z.literal("search"),
  web: z.object({ results: z.array(z.object({ url: words, title: words, description: words })) }).nullish(),
});

const entities: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', "#x27": "'", "#39": "'" };
const withoutHtml = (html: string) =>
  html.replace(/<\/?strong>|&(#?\w+);/g, (whole, name?: string) =>
    name ? (Object.hasOwn(entities, name) && entities[name]) || whole : "",
  );

const brave: BackEnd = {
  name: "Brave",
  query: ({ query, count }) => ({
    q: query,
    count: String(count),
    result_filter: "web",
    text_decorations: "false",
  }),
  credential: (key) => ["x-subscription-token", key],
  results: (reply) =>
    (braveReply.parse(reply).web?.results ?? []).map(({ url, title, description }) => ({
      title: withoutHtml(title),
      url,
      snippet: withoutHtml(description),
    })),
  advice: (_, body) =>
    body.includes("SUBSCRIPTION_TOKEN_INVALID") ? "Check the key of web.search" : undefined,
};

const tidied = (line: string, length: number) =>
  line.replace(/\s+/g, " ").trim().slice(0, length).toWellFormed();

/** Follows no redirect, since the key is for this one address. */
export async function search(asked: Asked, visit: Visit): Promise<{ results: SearchResult[] }> {
  const { settings, target } = visit;
  if (!settings.search)
    throw new NucleusError("unavailable", 'there is no back end. Add the web setting "search"');
  if (target !== searchTarget(settings))
    throw new NucleusError("denied", `the target of a search is ${searchTarget(settings)}`);

  const backEnd = { searxng, brave }[settings.search.use];
  const key = visit.keys.get(searchKey);
  const reply = await exchange(
    { target, query: String(new URLSearchParams(backEnd.query(asked))) },
    {
      method: "GET",
      headers: asking("application/json"),
      decode: true,
      credential: key ? backEnd.credential(key) : undefined,
    },
    visit,
  );
  const body = await text(limited(reply.body, "maxPageBytes", visit));
  if (reply.status !== 200) {
    const location = headerOf(reply, "location");
    const advice =
      backEnd.advice(reply.status, body) ??
      (location && `It leads to ${location.split("?")[0]}: correct the "baseUrl" of web.search`) ??
      (reply.status === 429 ? "It gets too many searches. Try later" : tidied(body, 300));
    throw new NucleusError("failed", `${backEnd.name} answered with status ${reply.status}. ${advice}`);
  }

  try {
    const results = backEnd
      .results(JSON.parse(body))
      .filter(({ url }) => /^https?:\/\/\S{1,4000}$/.test(url));
    const shown = (line: string, length: number) => tidied(visit.strike.text(line), length);
    return {
      results: results.slice(0, asked.count).map(({ title, url, snippet }) => ({
        title: shown(title, 300),
        url: shown(url, url.length),
        snippet: shown(snippet, 600),
      })),
    };
  } catch (error) {
    if (error instanceof NucleusError) throw error;
    throw new NucleusError(
      "failed",
      `${target} does not answer as ${backEnd.name} does. Check the "baseUrl" of web.search`,
    );
  }
}
