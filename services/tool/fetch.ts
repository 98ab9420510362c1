/** `fetch` for a sandbox with no network: each request is a call on the handle `web`. Packages use it unchanged. */

import { Buffer } from "node:buffer";
import { NucleusError } from "../../sdk/errors.ts";
import { ownHandles } from "../../sdk/own-handles.ts";
import type { CallContext, Handle } from "../../sdk/types.ts";
import { type ResponseHead, redirectStatuses, splitUrl } from "../web/interface.ts";
import type { Secrets } from "./secrets.ts";

const mostRedirects = 10;
const pieceBytes = 96 << 10;
const bodiless = [204, 205, 304];
const decoded: Record<string, "gzip" | "deflate"> = { gzip: "gzip", deflate: "deflate" };

interface Hop {
  url: URL;
  method: string;
  headers: [string, string][];
  body: Buffer;
}

async function exchange(
  web: Handle,
  { url, method, headers, body }: Hop,
  signal: AbortSignal,
  secrets: Secrets,
) {
  const { target, path, query } = splitUrl(url.href);
  const length = body.length > 0 ? [["content-length", String(body.length)]] : [];
  const head = { query, headers: [...headers.filter(([name]) => name !== "content-length"), ...length] };
  // Arguments are recorded and a stream is not, so the true head goes in that.
  function* input() {
    yield head;
    for (let at = 0; at < body.length; at += pieceBytes)
      yield { base64: body.subarray(at, at + pieceBytes).toString("base64") };
  }
  const args = { method, path, query: secrets.struckOut(head.query), headInInput: true };
  const call = web.stream<ResponseHead & { base64: string }>("request", target, args, {
    input: input(),
    signal,
  });
  const chunks = call[Symbol.asyncIterator]();
  const { status, headers: given }: ResponseHead = (await chunks.next()).value;
  const bytes = new ReadableStream<Uint8Array<ArrayBuffer>>({
    async pull(stream) {
      const { done, value } = await chunks.next();
      if (done) stream.close();
      else stream.enqueue(Buffer.from(value.base64, "base64"));
    },
    cancel: async () => void (await chunks.return?.()),
  });
  if (bodiless.includes(status) || method === "HEAD") {
    await bytes.cancel();
    return new Response(null, { status, headers: given });
  }
  const format = decoded[new Headers(given).get("content-encoding") ?? ""];
  return new Response(format ? bytes.pipeThrough(new DecompressionStream(format)) : bytes, {
    status,
    headers: given,
  });
}

function after(hop: Hop, status: number, location: string): Hop {
  const url = new URL(location, hop.url);
  // Any header may hold a key.
  const kept = url.origin === hop.url.origin ? /./ : /^(accept|content-type|user-agent)/;
  const headers = hop.headers.filter(([name]) => kept.test(name));
  const becomesGet = status === 303 ? hop.method !== "HEAD" : status < 303 && hop.method === "POST";
  if (!becomesGet) return { ...hop, url, headers };
  return {
    url,
    method: "GET",
    headers: headers.filter(([name]) => !/^content-/.test(name)),
    body: Buffer.alloc(0),
  };
}

export const fetchFor =
  (currentCall: () => CallContext | undefined, secrets: Secrets): typeof fetch =>
  async (resource, options) => {
    const request = new Request(resource, options);
    const call = currentCall();
    if (!call) throw new NucleusError("denied", "fetch works only while an op's run function does");
    // A caller could answer a loan named `web` itself, and so read the headers.
    const { web } = ownHandles(call);
    const url = new URL(request.url);
    if (!web) throw new NucleusError("denied", `this tool has no hosts. Add ${url.host} to its "hosts"`);
    const signal = AbortSignal.any([call.signal, request.signal]);
    const body = Buffer.from(await request.arrayBuffer());
    let hop: Hop = { url, method: request.method, headers: [...request.headers], body };
    for (let count = 0; ; count++) {
      const response = await exchange(web, hop, signal, secrets);
      const location = redirectStatuses.includes(response.status) && response.headers.get("location");
      if (!location || request.redirect === "manual")
        return Object.defineProperties(response, {
          url: { value: hop.url.href },
          redirected: { value: count > 0 },
        });
      await response.body?.cancel();
      if (request.redirect === "error" || count === mostRedirects)
        throw new TypeError(`${url.origin}${url.pathname} redirects more often than is allowed`);
      hop = after(hop, response.status, location);
    }
  };
