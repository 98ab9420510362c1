/** One session with a server, from its handshake until its line closes. */
import {
  Client,
  type ClientOptions,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { Line } from "./line.ts";

const [invalidParams, methodNotFound, unsupportedVersion] = [-32602, -32601, -32022];

export interface Connection {
  client: Client;
  isOpen(): boolean;
  /** What a caller is told of a failed request. A line that is of no more use is closed. */
  failureOf(error: unknown): NucleusError;
}

export const isTimeout = (error: unknown): boolean =>
  error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

function explain(line: Line, error: unknown): NucleusError {
  const known = error instanceof NucleusError ? error : line.explain(error);
  if (known) return known;
  if (error instanceof ProtocolError) {
    const code = error.code === invalidParams ? "invalid" : "failed";
    return new NucleusError(code, `the server says: ${error.message}`);
  }
  if (isTimeout(error)) return new NucleusError("timeout", "the server did not answer in time.");
  const code = error instanceof SdkError ? error.code : undefined;
  if (code === SdkErrorCode.ConnectionClosed)
    return new NucleusError("unknown_outcome", "the connection to the server was closed.");
  if (code === SdkErrorCode.UnsupportedResultType)
    return new NucleusError("failed", "the server wants input or a task, and Nucleus offers neither.");
  return new NucleusError("failed", `the server's reply cannot be used: ${messageOf(error)}`);
}

/** Since 2026-07-28 a server may do without `initialize`. It is tried first, as some older ones die of anything else. */
const refusesInitialize = (error: unknown) =>
  (error instanceof ProtocolError && [methodNotFound, unsupportedVersion].includes(error.code)) ||
  (error instanceof SdkHttpError && error.status === 400);

/** Throws `unavailable`. */
export async function connect(dial: () => Line, timeout: number): Promise<Connection> {
  const late = AbortSignal.timeout(timeout);

  async function attempt(versionNegotiation?: ClientOptions["versionNegotiation"]): Promise<Connection> {
    const line = dial();
    // With no capabilities and no handlers, the SDK refuses sampling, roots and elicitation.
    const client = new Client(
      { name: "nucleus", version: "1" },
      { versionNegotiation, inputRequired: { autoFulfill: false }, logger: {} },
    );
    const close = () => void line.transport.close();
    // The SDK's own deadline does not cover the notification that ends a handshake.
    late.addEventListener("abort", close);
    try {
      await client.connect(line.transport, { timeout, signal: late });
    } catch (error) {
      close();
      if (!versionNegotiation && !late.aborted && refusesInitialize(error)) return attempt({ mode: "auto" });
      const why =
        late.aborted || isTimeout(error)
          ? `the server did not start within ${timeout} ms. If it is only slow, raise "startTimeoutMs".`
          : explain(line, error).message;
      throw new NucleusError("unavailable", sentences(why, line.advice()));
    } finally {
      late.removeEventListener("abort", close);
    }
    return {
      client,
      isOpen: () => client.transport !== undefined,
      failureOf(error) {
        const failure = explain(line, error);
        if (line.isSpent(error)) close();
        return failure;
      },
    };
  }
  return attempt();
}

export const sentences = (first: string, second: string): string =>
  `${first}${first.endsWith("\n") ? "" : " "}${second.trimStart()}`.trim();
