/** A scripted server, and the model service's own code in this process with the kernel's part noted down. */
import { onTestFinished } from "vitest";
import { startScriptedModel } from "../../scripts/scripted-model.ts";
import { complete } from "../../services/model/complete.ts";
import { emptyConversation, extend } from "../../services/model/conversation.ts";
import { createTarget } from "../../services/model/target.ts";

export const apis = ["openai", "anthropic"];
export const key = "sk-test-4f9c2a7d1e6b8035";
export const user = (text, more) => ({ role: "user", text, ...more });
export const hello = { messages: [user("hello")] };
export const picture = { mediaType: "image/png", base64: "aGVsbG8=" };

export const refusal = (status, message, headers) => ({ status, body: { error: { message } }, headers });
export const now = { "retry-after": "0" };
export const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] });

export async function scripted(script, models) {
  const server = await startScriptedModel(script, models);
  onTestFinished(() => server.close());
  return server;
}

export async function direct(script, { key, ...endpoint } = {}) {
  const server = await scripted(script);
  const target = createTarget("m", { baseUrl: server.url, ...endpoint }, key);
  const noted = { chunks: [], reserved: [], spent: [] };
  const call = {
    signal: new AbortController().signal,
    emit: async (chunk) => void noted.chunks.push(chunk),
    reserve: async ({ tokens }) => void noted.reserved.push(tokens),
    spend: ({ tokens }) => void noted.spent.push(tokens),
  };
  const ask = (request = hello, after = emptyConversation) =>
    complete(target, extend(after, request), request, call);
  return {
    ...{ server, target, call, ask, ...noted },
    failure: (request) =>
      ask(request).then(
        () => undefined,
        (error) => error,
      ),
    body: (index = -1) => server.requests.at(index).body,
    streamed: (kind) => noted.chunks.flatMap((chunk) => chunk[kind] ?? []),
  };
}

const modelGrant = { service: "model", ops: ["complete", "stage", "describe"], delegate: 2 };

/** For `project`: the service with these models, and a handle to it. */
export const withModels = (models, grant) => ({
  services: { model: { use: "model", models } },
  grants: { model: { ...modelGrant, ...grant } },
});
