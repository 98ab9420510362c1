/** What one call works with, and how its failures are told. */

import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/index.ts";
import { normalisePattern } from "../../sdk/targets/index.ts";
import type { Striker } from "./credentials.ts";
import type { Resolver, Route } from "./dial.ts";
import type { WebSettings } from "./interface.ts";
import type { Scope } from "./scope.ts";

const defaults = {
  maxPageBytes: 8 * 2 ** 20,
  maxDownloadBytes: 64 * 2 ** 20,
  maxRedirects: 10,
  fetchTimeoutMs: 60_000,
  convertTimeoutMs: 20_000,
  idleTimeoutMs: 300_000,
};

export const settingsOf = ({ settings }: CallContext) => ({
  ...defaults,
  ...(settings as WebSettings & { allowPrivate?: boolean }),
});

export interface Visit extends Route, Scope, Pick<CallContext, "target" | "input" | "emit" | "reach"> {
  settings: WebSettings & typeof defaults;
  keys: ReadonlyMap<string, string>;
  strike: Striker;
  /** Starts the time limit again. */
  stir(): void;
}

const causes: [RegExp, string][] = [
  [/^ENOTFOUND$/, "there is no such host. Check its spelling"],
  [/^EAI_/, "its name could not be looked up. Check the network"],
  [/^ECONNREFUSED$/, "it refused the connection. Check the port, and that the server runs"],
  [/^E(HOST|NET)UNREACH$|^ETIMEDOUT$/, "it cannot be reached. Check the network"],
  [/^ECONNRESET$|^EPIPE$/, "it closed the connection early"],
  [/^HPE_/, "its reply is not valid HTTP"],
  [/^Z_|BROTLI|^ERR__ERROR_|ZSTD/, "its compressed reply is damaged"],
  [
    /SELF_SIGNED|^UNABLE_TO/,
    "its certificate is not trusted. NODE_EXTRA_CA_CERTS can name a private authority",
  ],
  [/^EPROTO$|^ERR_SSL_/, "no TLS connection could be made. Check that it serves https"],
];

/** Names the host that a network error came from. */
export function explained(error: unknown, target: string): NucleusError {
  if (error instanceof NucleusError) return error;
  const code = String(Object(error).code);
  const cause = causes.find(([pattern]) => pattern.test(code))?.[1];
  return new NucleusError(
    "failed",
    `${new URL(target).host}: ${cause ? `${cause} (${code})` : messageOf(error)}`,
  );
}

export function createVisitor(resolve: Resolver, keys: ReadonlyMap<string, string>, strike: Striker) {
  /** Runs `work` under a time limit. Its sockets close when it ends, however it ends. */
  return async function visiting<Value>(
    call: CallContext,
    limit: "fetchTimeoutMs" | "idleTimeoutMs",
    work: (visit: Visit) => Promise<Value>,
  ): Promise<Value> {
    const { target, scope, except, input, emit, reach } = call;
    const settings = settingsOf(call);
    const publicOnly = settings.publicOnly?.map((entry) => normalisePattern("url", entry));
    const rootScope = call.rootScope?.filter((entry) => !publicOnly?.includes(entry));
    const ending = new AbortController();
    const signal = AbortSignal.any([call.signal, ending.signal]);
    const timer = setTimeout(() => {
      const what = limit === "idleTimeoutMs" ? "was silent for" : "took more than";
      const message = `${target} ${what} ${settings[limit]} ms. The web setting "${limit}" sets this limit`;
      ending.abort(new NucleusError("timeout", message));
    }, settings[limit]);
    try {
      return await work({
        ...{ target, scope, except, rootScope, input, emit, reach, settings, signal, resolve, keys, strike },
        allowPrivate: settings.allowPrivate,
        stir: () => void timer.refresh(),
      });
    } catch (error) {
      const { code, message } = explained(signal.aborted ? signal.reason : error, target);
      throw new NucleusError(code, strike.text(message));
    } finally {
      clearTimeout(timer);
      ending.abort(new NucleusError("cancelled", "the call has ended"));
    }
  };
}
