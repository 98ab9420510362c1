/** A Streamable HTTP server. Its token goes to the one address that the composition names. */
import {
  type FetchLike,
  isJSONRPCRequest,
  ProtocolError,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { errnoOf, messageOf, NucleusError } from "../../sdk/errors.ts";
import type { McpSettings } from "./interface.ts";
import { type Line, longestMessage } from "./line.ts";
import type { Secrets } from "./secrets.ts";

/** Outside the range that JSON-RPC reserves. */
const lostReply = -1_000_001;
const neverSent = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH)$|CERT|CONNECT_TIMEOUT/;

/** The SDK would wait out the deadline of a request whose stream has ended with no reply. It ignores a second reply. */
class Bridge extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    const onRequestStreamEnd = () => {
      options?.onRequestStreamEnd?.();
      if (isJSONRPCRequest(message))
        this.onmessage?.({ jsonrpc: "2.0", id: message.id, error: { code: lostReply, message: "" } });
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

function bounded(response: Response): Response {
  let size = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, stream) {
      size += bytes.length;
      if (size <= longestMessage) return stream.enqueue(bytes);
      throw new NucleusError("unknown_outcome", `the server sent over ${longestMessage >> 20} MiB in reply.`);
    },
  });
  return response.body ? new Response(response.body.pipeThrough(counter), response) : response;
}

/** Many servers redirect `/mcp` to `/mcp/`, or back. */
const placeOf = ({ origin, pathname, search }: URL) => origin + pathname.replace(/\/$/, "") + search;

function onlyTo(url: URL): FetchLike {
  return async (wanted, init) => {
    if (placeOf(new URL(wanted)) !== placeOf(url)) throw redirected(String(wanted));
    // A GET either resumes a reply, or lets the server speak unasked, which nothing here needs.
    if (init?.method === "GET" && !new Headers(init.headers).has("last-event-id"))
      return new Response(null, { status: 405 });
    const response = await fetch(wanted, { ...init, redirect: "manual" });
    const location = response.status >= 300 && response.status < 400 && response.headers.get("location");
    const next = location ? URL.parse(location, url.href) : null;
    if (!next || placeOf(next) === placeOf(url)) return bounded(response);
    await response.body?.cancel();
    throw redirected(next.origin + next.pathname);
  };
}

const redirected = (to: string) =>
  new NucleusError(
    "unavailable",
    `the server redirects to ${to}, which is not followed. If you trust that address, write it in "url".`,
  );

function explainStatus({ status, message }: SdkHttpError, hasSession: boolean): NucleusError {
  const said = `the server answered HTTP ${status}`;
  if (status === 401 || status === 403) {
    const cure = 'Put a token that it accepts in "headers". OAuth sign-in is not supported';
    return new NucleusError("unavailable", `${said}. ${cure}.`);
  }
  if (status === 404 && hasSession)
    return new NucleusError("unavailable", `${said}: it has ended the session, and did nothing. Call again.`);
  if (status === 404 || status === 405) {
    const cure = 'Check "url". The old SSE transport is not supported: its successor is usually at /mcp';
    return new NucleusError("unavailable", `${said}. ${cure}.`);
  }
  return new NucleusError(status >= 500 ? "unknown_outcome" : "failed", `${said}: ${message}`);
}

export function httpLine({ url: written = "", headers = {} }: McpSettings, secrets: Secrets): Line {
  const url = URL.parse(secrets.reveal(written, "url"));
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new NucleusError("unavailable", '"url" must be http or https, with any password in "headers".');
  const sent = Object.entries(headers).map(([name, given]): [string, string] => {
    const value = secrets.reveal(given, "headers", name).trim();
    // Otherwise fetch would fail with an error that quotes it.
    if (/^[\t -~]*$/.test(value)) return [name, value];
    throw new NucleusError("unavailable", `the header ${name} must be one line of ASCII.`);
  });
  const transport = new Bridge(url, { fetch: onlyTo(url), requestInit: { headers: sent } });
  const hasSession = () => transport.sessionId !== undefined;

  return {
    transport,
    explain(error) {
      if (error instanceof SdkHttpError) return explainStatus(error, hasSession());
      if (error instanceof ProtocolError && error.code === lostReply)
        return new NucleusError("unknown_outcome", "the server's reply broke off, or was too long.");
      if (!(error instanceof TypeError && error.cause)) return undefined;
      const code = errnoOf(error.cause) ?? String(Object(error.cause).code);
      const why = messageOf(error.cause) || code;
      return neverSent.test(code)
        ? new NucleusError(
            "unavailable",
            `the server cannot be reached: ${why}. Check "url", and that it runs.`,
          )
        : new NucleusError("unknown_outcome", `the connection to the server failed: ${why}.`);
    },
    advice: () => "",
    // The protocol says 404 for a session that has ended, and many servers say 400.
    isSpent: (error) => hasSession() && error instanceof SdkHttpError && [400, 404].includes(error.status),
  };
}
