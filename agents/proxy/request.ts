/** A plain request, whose path the kernel can check. */
import { once } from "node:events";
import { type IncomingMessage, type ServerResponse, request as send } from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { NucleusError } from "../../sdk/errors.ts";
import type { ResponseHead } from "../../services/web/interface.ts";
import { carry, type Network } from "./call.ts";
import { dialOwn } from "./loopback.ts";
import { refusalOf } from "./refusal.ts";

function urlOf({ url: written = "" }: IncomingMessage): URL {
  const url = /^https?:\/\//i.test(written) && URL.parse(written);
  if (!url)
    throw new NucleusError("invalid", "this is a proxy, so a request must name a whole http or https URL");
  return url;
}

/** Without those that are meant for the proxy. */
const headersOf = ({ rawHeaders }: IncomingMessage) =>
  rawHeaders.flatMap((name, index) =>
    index % 2 === 0 && !/^(proxy-|expect$)/i.test(name) ? [[name, rawHeaders[index + 1] ?? ""]] : [],
  );

async function askOwn(own: Socket, url: URL, request: IncomingMessage, response: ServerResponse) {
  response.once("close", () => own.destroy());
  const [method, path, headers] = [request.method, url.pathname + url.search, headersOf(request).flat()];
  const sent = request.pipe(
    send({ method, path, headers, createConnection: () => own }).on("error", () => {}),
  );
  const [reply] = (await once(sent, "response")) as [IncomingMessage];
  response.writeHead(reply.statusCode ?? 502, reply.statusMessage, reply.rawHeaders).flushHeaders();
  await pipeline(reply, response);
}

export async function answerRequest(network: Network, request: IncomingMessage, response: ServerResponse) {
  let target: string | undefined;
  response.sendDate = false;
  function onHead(head: unknown): void {
    // Node checks each of these as it writes them.
    const { status, headers } = head as ResponseHead;
    response.writeHead(status, headers.flat()).flushHeaders();
  }

  try {
    const url = urlOf(request);
    const own = url.protocol === "http:" && (await dialOwn(url));
    if (own) return await askOwn(own, url, request, response);

    const { path, ...route } = network.router.request(url);
    target = route.target;
    const args = { method: request.method, path, headInInput: true };
    const head = { query: url.search.slice(1) || undefined, headers: headersOf(request) };
    const hasBody = "content-length" in request.headers || "transfer-encoding" in request.headers;
    await carry(network, {
      op: "request",
      route,
      args,
      head,
      from: hasBody ? request : undefined,
      to: response,
      onHead,
    });
    response.end();
  } catch (error) {
    // A reset, so that a body that was cut cannot pass for a whole one.
    if (response.headersSent) return void (request.socket.destroyed || request.socket.resetAndDestroy());
    const { status, reason, headers, body } = refusalOf(error, target);
    response.writeHead(status, reason, headers).end(body);
  }
}
