/** Loopback servers for the web service to dial. */
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { succeed } from "./project.ts";

export async function listen(server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, sockets };
}

/** A route is HTML, `{ status, headers, body }`, or a function of the request and response that may give either. */
export async function site(routes = {}, create = createServer) {
  const requests = [];
  const server = create(async (request, response) => {
    const { method, url, headers } = request;
    const seen = { method, url, headers, body: "" };
    requests.push(seen);
    seen.body = await request.toArray().then((chunks) => Buffer.concat(chunks).toString(), String);
    const route = routes[url.split("?")[0]] ?? routes["*"] ?? { status: 404, body: "No such page." };
    const reply = typeof route === "function" ? await route(seen, response) : route;
    if (reply === undefined) return;
    const { status = 200, body = "", headers: extra } = typeof reply === "string" ? { body: reply } : reply;
    response.writeHead(status, { "content-type": "text/html", ...extra }).end(body);
  });
  return { ...(await listen(server)), requests, paths: () => requests.map(({ url }) => url) };
}

export const redirect = (location, status = 302) => ({ status, headers: { location } });
export const typed = (type, body, headers) => ({ headers: { "content-type": type, ...headers }, body });
const webOps = ["fetch", "download", "request", "connect", "search"];

/** Runs in the sandbox: makes each call `[handle, op, target, args, input]`, and tells how it ended. */
export async function makeCalls({ handles, args }) {
  const outcomes = {};
  for (const [label, [handle, op, target, given, texts]] of Object.entries(args)) {
    const input = texts?.map((text) => (typeof text === "string" ? { base64: btoa(text) } : text));
    const stream = handles[handle].stream(op, target, given ?? {}, { input });
    const outcome = { code: "ok", body: "" };
    try {
      for await (const chunk of stream) {
        if (chunk.base64 === undefined) Object.assign(outcome, chunk);
        else outcome.body += atob(chunk.base64);
      }
      Object.assign(outcome, await stream.result);
    } catch ({ code, message }) {
      Object.assign(outcome, { code, message });
    }
    outcomes[label] = outcome;
  }
  return outcomes;
}

export const grant = (scope, more) => ({ service: "web", ops: webOps, scope, ...more });

/** Makes `calls` on a web service that has these settings. */
export const callWeb = (grants, calls, settings, { env, files } = {}) =>
  succeed(
    { main: makeCalls, services: { web: { use: "web", ...settings } }, grants, args: calls, files },
    { env },
  );
