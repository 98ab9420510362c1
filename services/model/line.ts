/**
 * One HTTP exchange, as the `fetch` that an SDK is given. Node's own would cap a silence at five minutes,
 * could not say whether a request was delivered, and would drop the connection when an SDK stops at [DONE].
 */
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import type { Agent, ClientRequest, IncomingMessage } from "node:http";
import { brokenOff, Fault, unreachable } from "./faults.ts";

export const lineLimits = {
  bytes: 64 << 20,
  errorBytes: 1 << 20,
  tailBytes: 4096,
  connectMs: 10_000,
  drainMs: 1000,
  idleMs: 60_000,
};

const agents: Record<string, Agent> = {};

/** A sandbox gets its variables after Node has started, which is too late for Node to read this one. */
async function authorities(): Promise<{ ca?: string[] }> {
  const file = process.env.NODE_EXTRA_CA_CERTS;
  if (!file) return {};
  const { getCACertificates } = await import("node:tls");
  return { ca: [...getCACertificates(), readFileSync(file, "utf8")] };
}

export class Line {
  /** The whole request left, so the server may have worked on it. */
  delivered = false;
  /** Why the exchange broke. An SDK wraps such an error, or swallows it. */
  fault?: Fault;
  received = 0;
  #tail: Buffer = Buffer.alloc(0);
  #request?: ClientRequest;
  #chunks?: AsyncIterator<Buffer>;
  readonly #silenceMs: number;
  readonly #signal: AbortSignal;

  constructor(silenceMs: number, signal: AbortSignal) {
    this.#silenceMs = silenceMs;
    this.#signal = signal;
    signal.addEventListener("abort", this.#hangUp);
  }

  /** The end of the body. */
  get tail(): string {
    return this.#tail.toString();
  }

  /** It follows no redirect. */
  readonly fetch: typeof fetch = async (url, { method, headers, body } = {}) => {
    const { protocol } = new URL(String(url));
    const http = await (protocol === "https:" ? import("node:https") : import("node:http"));
    // Node's own agent closes a connection after five idle seconds, which is less than many a tool call.
    agents[protocol] ??= new http.Agent({
      keepAlive: true,
      timeout: lineLimits.idleMs,
      ...(protocol === "https:" && (await authorities())),
    });
    this.#signal.throwIfAborted();
    const options = { method, agent: agents[protocol], headers: Object.fromEntries(new Headers(headers)) };
    const request = http.request(String(url), options);
    this.#request = request;
    const connecting = setTimeout(() => {
      if (request.socket?.connecting) this.#break(unreachable("ETIMEDOUT"));
    }, lineLimits.connectMs);
    const answered = new Promise<IncomingMessage>((resolve, reject) => {
      request.on("response", resolve).on("error", reject);
      request.end(body, () => {
        this.delivered = !request.destroyed;
      });
    });
    return this.#responseOf(await this.#patiently(answered).finally(() => clearTimeout(connecting)));
  };

  /** After a whole reply, reads the body's last bytes, so that the connection can be used again. */
  close(whole: boolean): void {
    this.#signal.removeEventListener("abort", this.#hangUp);
    if (!whole) return this.#hangUp();
    const timer = setTimeout(this.#hangUp, lineLimits.drainMs);
    const drain = async () => {
      while ((await this.#chunks?.next())?.done === false);
    };
    drain()
      .catch(() => {})
      .finally(() => clearTimeout(timer));
  }

  readonly #hangUp = (): void => void this.#request?.destroy();

  #break(fault: Fault): void {
    this.fault ??= fault;
    this.#hangUp();
  }

  /** Only time spent waiting for the server counts as silence, and not time spent waiting for the caller. */
  async #patiently<Value>(waiting: Promise<Value>): Promise<Value> {
    const silent = () => this.#break(new Fault("silent", `sent nothing for ${this.#silenceMs} ms`));
    const timer = setTimeout(silent, this.#silenceMs);
    try {
      return await waiting;
    } catch (error) {
      const code = String(Object(error).code);
      const lost = code === "ECONNRESET" || code === "EPIPE";
      // A server may close an idle connection just as it is used again.
      const wasIdle = lost && this.#request?.reusedSocket;
      // A failed TLS handshake also ends the write, though nothing has left.
      if (!this.fault && !this.#chunks && (wasIdle || code === "EPROTO")) this.delivered = false;
      this.#break(lost || this.#chunks ? brokenOff("the connection was lost") : unreachable(code));
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  #responseOf(message: IncomingMessage): Response {
    const { statusCode: status = 0 } = message;
    const chunks: AsyncIterator<Buffer> = message[Symbol.asyncIterator]();
    const maxBytes = status < 300 ? lineLimits.bytes : lineLimits.errorBytes;
    this.#chunks = chunks;
    const pull = async (body: ReadableStreamDefaultController<Uint8Array>) => {
      const { done, value } = await this.#patiently(chunks.next());
      if (done) return body.close();
      this.received += value.length;
      if (this.received > maxBytes) {
        this.#break(new Fault("garbled", `sent over ${maxBytes >> 20} MiB`));
        throw this.fault;
      }
      this.#tail = Buffer.concat([this.#tail, value.subarray(-lineLimits.tailBytes)]).subarray(
        -lineLimits.tailBytes,
      );
      body.enqueue(value);
    };
    const headers = Object.entries(message.headers).map(([name, value]): [string, string] => [
      name,
      String(value),
    ]);
    const hasBody = ![204, 205, 304].includes(status);
    return new Response(hasBody ? new ReadableStream({ pull }, { highWaterMark: 0 }) : null, {
      status,
      headers,
    });
  }
}
