/** One server over a whole run: started on first use, and again after it has ended. No call is ever sent twice. */
import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../../sdk/abort.ts";
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import type { ToolListing } from "../../sdk/toolsets.ts";
import { type Connection, connect, isTimeout, sentences } from "./connection.ts";
import type { mcpDefaults } from "./interface.ts";
import type { Line } from "./line.ts";
import { listTools } from "./listing.ts";
import { resultOf } from "./result.ts";
import type { Secrets } from "./secrets.ts";

/** How long a server that is well takes to list its tools, at most. */
const promptMs = 2000;

export type Server = ReturnType<typeof createServer>;

export function createServer(
  dial: () => Line,
  secrets: Secrets,
  { startTimeoutMs, callTimeoutMs }: typeof mcpDefaults,
) {
  let current: Connection | undefined;
  let starting: Promise<Connection> | undefined;
  /** The last list, or why there has been none. */
  let known: ToolListing | NucleusError | undefined;
  let refreshing: { done: Promise<void>; patience: Promise<unknown> } | undefined;
  let wasSlow = false;

  function withoutSecrets(error: unknown): NucleusError {
    const message = error instanceof Error ? error.message : "";
    return new NucleusError(failureOf(error).code, secrets.hide(message).slice(0, 2000).toWellFormed());
  }

  async function connection(): Promise<Connection> {
    if (current?.isOpen()) return current;
    starting ??= connect(dial, startTimeoutMs).finally(() => {
      starting = undefined;
    });
    current = await starting;
    return current;
  }

  async function fetchList(): Promise<void> {
    const began = performance.now();
    try {
      const { client, failureOf: explain } = await connection();
      const left = Math.max(promptMs, Math.ceil(began + startTimeoutMs - performance.now()));
      known = await listTools(client, secrets, left).catch((error) => Promise.reject(explain(error)));
    } catch (error) {
      // The tools of a server that has failed stay on offer, so that a call can start it again.
      if (!known || known instanceof NucleusError) known = withoutSecrets(error);
    }
    wasSlow = performance.now() - began > promptMs;
    refreshing = undefined;
  }

  function refresh() {
    refreshing ??= { done: fetchList(), patience: sleep(wasSlow ? 0 : promptMs) };
    return refreshing;
  }

  /**
   * The server is asked each time, since many never announce a change. Only the first list is waited for in full.
   * After that, a server that is slow or broken is asked in the background, and the last answer is given.
   */
  async function list(signal: AbortSignal): Promise<ToolListing> {
    if (!known) await unlessAborted(refresh().done, signal);
    else if (known instanceof NucleusError) refresh();
    else if (current?.isOpen()) await unlessAborted(Promise.race(Object.values(refresh())), signal);
    if (!known || known instanceof NucleusError) throw known;
    return known;
  }

  /** A server that answers nothing at all would cost every later call its whole deadline. */
  async function afterTimeout({ client }: Connection): Promise<NucleusError> {
    const isStuck = await client
      .request({ method: "tools/list" }, { timeout: promptMs })
      .then(() => false, isTimeout);
    if (isStuck) await client.close();
    const done = isStuck ? "It answers nothing, so the next call starts afresh" : "It was told to stop";
    const advice = "The call may have had its effect. If it needs longer, raise the server's timeout";
    return new NucleusError(
      "timeout",
      `the server did not answer within ${callTimeoutMs} ms. ${done}. ${advice}.`,
    );
  }

  async function call(name: string, args: Record<string, unknown>, signal: AbortSignal) {
    const open = await unlessAborted(connection(), signal);
    const listed = known instanceof NucleusError ? undefined : known?.tools.find(({ op }) => op === name);
    // With a definition, the SDK neither sends a call again nor compiles the server's output schema.
    const toolDefinition = { name, inputSchema: { ...listed?.parameters, type: "object" as const } };
    try {
      const options = { signal, timeout: callTimeoutMs, toolDefinition };
      return resultOf(await open.client.callTool({ name, arguments: args }, options), secrets);
    } catch (error) {
      signal.throwIfAborted();
      if (isTimeout(error)) throw await afterTimeout(open);
      const failure = open.failureOf(error);
      if (failure.code !== "unknown_outcome") throw failure;
      const advice = "The call may or may not have had its effect, and was not sent again.";
      throw new NucleusError(failure.code, sentences(failure.message, advice));
    }
  }

  return {
    list,
    call: (...given: Parameters<typeof call>) =>
      call(...given).catch((error) => Promise.reject(withoutSecrets(error))),
  };
}
