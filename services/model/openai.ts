import { OpenAI } from "openai";
import { Stream } from "openai/core/streaming";
import { type Api, clientOptions, credentials, jsonHeaders } from "./api.ts";
import { openaiReader } from "./openai-reply.ts";
import { openaiWording } from "./openai-request.ts";
import type { Target } from "./target.ts";

const client = (target: Target, send: typeof fetch) =>
  new OpenAI({ ...clientOptions, ...credentials(target), baseURL: target.baseUrl, fetch: send });

export const openai: Api = {
  ...openaiWording,
  post: (target, send, body) =>
    client(target, send).post("/chat/completions", { body, headers: jsonHeaders }).asResponse(),
  listModels: (target, send) => client(target, send).get("/models"),
  events: (response) => Stream.fromSSEResponse(response, new AbortController(), silent),
  reader: openaiReader,
};

/** A stream logs through its client, and to the console if it has none. */
const silent = new OpenAI({ ...clientOptions, apiKey: "none" });
