/** The socket and its connections: how many there may be, and how long a client may keep one waiting. */
import { once } from "node:events";
import {
  createServer,
  type IncomingMessage,
  type RequestListener,
  type ServerResponse,
  STATUS_CODES,
} from "node:http";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { SetupError } from "../runtime/errors.ts";
import type { ServerConfig } from "../runtime/hosting/config.ts";
import { Refusal } from "../runtime/hosting/refusal.ts";
import { errnoOf, messageOf } from "../sdk/errors.ts";
import { isLoopback, networkOf } from "./addresses.ts";
import { describeRefusal, HttpRefusal } from "./errors.ts";
import { usualHeaders } from "./headers.ts";
import type { App } from "./route.ts";

const headerBytes = 16 << 10;
const mostPipelined = 32;
/** How long a refused connection is given to read why. */
const lingerMs = 500;

const cures: Record<string, string> = {
  EADDRINUSE: "the port is in use. Stop what uses it, or choose another with --port.",
  EACCES: "this user may not use the port. Choose one above 1023 with --port, and put a proxy in front.",
  EADDRNOTAVAIL: "this machine has no such address. Choose another with --host.",
  EAFNOSUPPORT: "this machine has no IPv6. Choose another address with --host.",
  ENOTFOUND: "the name is not known. Give --host an address of this machine.",
};

const hostAndPort = (host: string, port: number) => `${isIPv6(host) ? `[${host}]` : host}:${port}`;

function refuseSocket(socket: Duplex, refusal: Refusal): void {
  const { status, headers, body } = describeRefusal(refusal);
  const text = JSON.stringify(body);
  const fields = Object.entries({
    ...headers,
    "Content-Length": Buffer.byteLength(text),
    Connection: "close",
  });
  const lines = [`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, ...fields.map((field) => field.join(": "))];
  socket.end([...lines, "", text].join("\r\n"));
  setTimeout(() => socket.destroy(), lingerMs).unref();
}

function refusalOfClientError(error: Error): Refusal {
  const { code } = error as NodeJS.ErrnoException;
  if (code === "ERR_HTTP_REQUEST_TIMEOUT")
    return new HttpRefusal("invalid", "the request took too long to arrive.", { status: 408 });
  if (code === "HPE_HEADER_OVERFLOW")
    return new HttpRefusal("too_large", `the path and headers may have at most ${headerBytes} bytes.`, {
      status: 431,
    });
  return new Refusal("invalid", "this is not a valid request of plain HTTP/1.1.");
}

function responseOf(refusal: Refusal): Response {
  const { body, ...rest } = describeRefusal(refusal);
  return new Response(JSON.stringify(body), rest);
}

const unavailable = (why: string) =>
  getRequestListener(() =>
    responseOf(
      new HttpRefusal("unavailable", `the server is ${why}. Try again shortly.`, {
        headers: { Connection: "close", "Retry-After": "5" },
      }),
    ),
  );

/** Time that the server itself takes, over a long run or a busy disk, is not held against the client. */
function dropIfStalled(incoming: IncomingMessage, outgoing: ServerResponse): void {
  outgoing.on("timeout", (socket: Socket) => {
    const isWaitingForClient =
      socket.writableLength > 0 || (!incoming.complete && incoming.readableLength === 0);
    if (isWaitingForClient) socket.resetAndDestroy();
    else socket.setTimeout(socket.timeout ?? 0);
  });
}

/**
 * A request that was sent before the last was answered waits for its turn. Until then Node would not say that its
 * connection has closed, so whatever it held would never be given back.
 */
function inTurn(answer: RequestListener): RequestListener {
  const waiting = new WeakMap<Socket, number>();
  return (incoming, outgoing) => {
    if (outgoing.socket) return answer(incoming, outgoing);
    const { socket } = incoming;
    const count = (change: number) => waiting.set(socket, (waiting.get(socket) ?? 0) + change);
    if (waiting.get(socket) === mostPipelined) return void socket.destroy();
    count(1);
    outgoing.once("socket", () => {
      count(-1);
      // Node has not finished handing over the connection.
      process.nextTick(answer, incoming, outgoing);
    });
  };
}

/** Takes the port, or throws a `SetupError`. Requests are refused until `open`. */
export async function listen(host: string, port: number) {
  const server = createServer({
    maxHeaderSize: headerBytes,
    connectionsCheckingInterval: 500,
    // Longer than nginx keeps one idle, so that it never sends a request into a closing connection.
    keepAliveTimeout: 65_000,
    // Refused below, with a reason.
    requireHostHeader: false,
  });
  const answering = new Map<Duplex, ServerResponse>();
  let answer = unavailable("starting");
  server.on(
    "request",
    inTurn((incoming, outgoing) => {
      if (incoming.socket.writableEnded) return;
      answering.set(incoming.socket, outgoing);
      outgoing.setHeaders(usualHeaders).once("close", () => {
        if (answering.get(incoming.socket) === outgoing) answering.delete(incoming.socket);
      });
      dropIfStalled(incoming, outgoing);
      answer(incoming, outgoing);
    }),
  );
  server.on("clientError", (error, socket) => {
    if (socket.writableEnded) return;
    if (answering.get(socket)?.headersSent || !socket.writable) socket.destroy();
    else refuseSocket(socket, refusalOfClientError(error));
  });
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new SetupError(
      `cannot listen on ${hostAndPort(host, port)}: ${cures[errnoOf(error) ?? ""] ?? messageOf(error)}`,
    );
  }

  function limitConnections({ limits, trustProxy }: ServerConfig): void {
    const counts = new Map<string, number>();
    let total = 0;
    // Those over the limit are told why. Past this, they are only closed.
    server.maxConnections = limits.connections + 256;
    server.on("connection", (socket) => {
      const peer = socket.remoteAddress ?? "";
      const network = networkOf(peer);
      const count = (change: number) => {
        total += change;
        counts.set(network, (counts.get(network) ?? 0) + change);
        if (counts.get(network) === 0) counts.delete(network);
      };
      const isProxy = trustProxy && isLoopback(peer);
      if (!isProxy && (counts.get(network) ?? 0) >= limits.connectionsPerAddress)
        return refuseSocket(
          socket,
          new Refusal(
            "limit",
            `an address may have ${limits.connectionsPerAddress} connections open at once.`,
          ),
        );
      if (total >= limits.connections)
        return refuseSocket(
          socket,
          new Refusal("unavailable", `the server has its limit of ${limits.connections} connections open.`),
        );
      count(1);
      socket.once("close", () => count(-1));
    });
  }

  const bound = server.address() as AddressInfo;
  const closed = new Promise((resolve) => server.once("close", resolve));
  const reachable = { "0.0.0.0": "127.0.0.1", "::": "::1" }[bound.address] ?? host.replace(/%.*/, "");
  return {
    url: `http://${hostAndPort(reachable, bound.port)}`,
    isPrivate: isLoopback(bound.address),
    open(app: App, config: ServerConfig): void {
      const { slowClientSeconds, uploadSeconds } = config.limits;
      server.headersTimeout = Math.ceil(slowClientSeconds * 1000);
      server.requestTimeout = Math.max(server.headersTimeout, Math.ceil(uploadSeconds * 1000));
      // After the deadlines that are answered with a reason.
      server.timeout = server.headersTimeout + 1000;
      limitConnections(config);
      answer = getRequestListener(app.fetch, {
        errorHandler: () =>
          responseOf(new Refusal("invalid", "the request's Host or path is missing or not valid.")),
      });
    },
    /** Responses that have begun go on. */
    refuseMore(): void {
      answer = unavailable("stopping");
    },
    /** Cuts whatever has not ended within `graceMs`. */
    async close(graceMs: number): Promise<void> {
      const ended = Promise.all(
        answering.values().map((outgoing) => new Promise((resolve) => outgoing.once("close", resolve))),
      );
      await Promise.race([ended, sleep(graceMs, undefined, { ref: false })]);
      server.close().closeAllConnections();
      await closed;
    },
  };
}
