/** One HTTP request, on a connection of its own. */
import { readFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { isIP, type Socket } from "node:net";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createSecureContext, getCACertificates, type SecureContext, connect as secure } from "node:tls";
import { createBrotliDecompress, createUnzip, createZstdDecompress } from "node:zlib";
import { NucleusError } from "../../sdk/errors.ts";
import { credentialFor, type Header } from "./credentials.ts";
import { dial, hostOf } from "./dial.ts";
import type { ResponseHead } from "./interface.ts";
import { type Place, urlOf } from "./scope.ts";
import type { Visit } from "./visit.ts";

interface Outgoing {
  method: string;
  headers: Header[];
  /** `headers` must say how it is framed. */
  body?: AsyncIterable<Buffer>;
  decode?: boolean;
  /** In place of the one that the settings give the host. */
  credential?: Header;
}

export interface Reply extends ResponseHead {
  body: AsyncIterable<Buffer>;
  close(): void;
}

export const headerOf = ({ headers }: Pick<ResponseHead, "headers">, wanted: string): string | undefined =>
  headers.find(([name]) => name === wanted)?.[1];

export const without = (headers: Header[], ...names: string[]): Header[] =>
  headers.filter(([name]) => !names.includes(name));

export const hopByHop = [
  ...["connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"],
  ...["proxy-authenticate", "proxy-authorization", "proxy-connection"],
];

const decoders = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
  ["zstd", createZstdDecompress],
]);

/** Lazy, since the body of a redirect is never read. */
async function* decoded(body: Readable, encoding: string): AsyncGenerator<Buffer> {
  const decoder = decoders.get(encoding);
  if (!decoder) throw new Error(`its reply has the encoding "${encoding}", which was not asked for`);
  yield* pipeline(body, decoder(), () => {});
}

let trusted: SecureContext | undefined;

/** A sandbox gets its variables after Node has started, which is too late for Node to read this one. */
function authorities(): SecureContext {
  const file = process.env.NODE_EXTRA_CA_CERTS;
  trusted ??= createSecureContext(file ? { ca: [...getCACertificates(), readFileSync(file, "utf8")] } : {});
  return trusted;
}

function withTls(socket: Socket, url: URL): Socket {
  if (url.protocol !== "https:") return socket;
  const host = hostOf(url);
  return secure({ socket, host, servername: isIP(host) ? undefined : host, secureContext: authorities() });
}

export async function exchange(place: Place, outgoing: Outgoing, visit: Visit): Promise<Reply> {
  const url = urlOf(place);
  const credential = outgoing.credential ?? credentialFor(place.target, visit.settings, visit.keys);
  let headers = outgoing.headers;
  if (credential) headers = [...without(headers, credential[0]), credential];
  // A key can be struck only out of bytes that are not compressed.
  if (credential && !outgoing.decode)
    headers = [...without(headers, "accept-encoding"), ["accept-encoding", "identity"]];

  const socket = await dial(place.target, visit);
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const sent = request({
      method: outgoing.method,
      path: url.pathname + url.search,
      headers: [["host", url.host], ...headers, ["connection", "close"]].flat(),
      createConnection: () => withTls(socket, url),
      maxHeaderSize: 65_536,
      signal: visit.signal,
    });
    sent.on("response", resolve).on("error", reject);
    sent.on("close", () => setImmediate(reject, new Error("it closed the connection without a reply")));
    if (outgoing.body)
      pipeline(outgoing.body, sent, (error) => error instanceof NucleusError && reject(error));
    else sent.end();
  });

  const status = response.statusCode ?? 0;
  const received = Object.entries(response.headersDistinct).flatMap(([name, values = []]) =>
    values.map((value): Header => [name, visit.strike.text(value)]),
  );
  const encoding = response.headers["content-encoding"]?.trim().toLowerCase() || "identity";
  const hasBody = outgoing.method !== "HEAD" && status !== 204 && status !== 304;
  const decodes = (outgoing.decode || credential) && hasBody && encoding !== "identity";
  const body = decodes ? decoded(response, encoding) : response;
  return {
    status,
    headers: without(received, ...hopByHop, ...(decodes ? ["content-encoding", "content-length"] : [])),
    body: credential ? visit.strike.bytes(body) : body,
    close: () => void response.destroy(),
  };
}
