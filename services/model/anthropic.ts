import { Anthropic } from "@anthropic-ai/sdk";
import { Stream } from "@anthropic-ai/sdk/core/streaming";
import { anthropicReader } from "./anthropic-reply.ts";
import { anthropicWording } from "./anthropic-request.ts";
import { type Api, clientOptions, credentials, jsonHeaders } from "./api.ts";
import type { Target } from "./target.ts";

const withoutVersion = (baseUrl: string) => baseUrl.replace(/\/v1\/*$/, "");

const client = (target: Target, send: typeof fetch) =>
  new Anthropic({
    ...clientOptions,
    ...credentials(target),
    baseURL: withoutVersion(target.baseUrl),
    fetch: send,
  });

export const anthropic: Api = {
  ...anthropicWording,
  post: (target, send, body) =>
    client(target, send).post("/v1/messages", { body, headers: jsonHeaders }).asResponse(),
  listModels: (target, send) => client(target, send).get("/v1/models", { query: { limit: 1000 } }),
  events: (response) => Stream.fromSSEResponse(response, new AbortController(), silent),
  reader: anthropicReader,
};

/** A stream logs through its client, and would print a malformed event, key and all, if it had none. */
const silent = new Anthropic({ ...clientOptions, apiKey: "none" });
