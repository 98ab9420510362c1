import { destination, pino, stdTimeFunctions } from "pino";
import { requireBubblewrap } from "../runtime/host.ts";
import { type HostingOptions, openHosting } from "../runtime/hosting/index.ts";
import { withoutKeys } from "../runtime/hosting/keys.ts";
import { startRetention } from "../runtime/hosting/retention/index.ts";
import { createApp } from "./app.ts";
import { createChores } from "./chores/index.ts";
import { listen } from "./listener.ts";
import { createStreams } from "./streams.ts";

export interface ServeOptions extends HostingOptions {
  host: string;
  port: number;
}

/** For the last events and responses, once every run has stopped. */
const graceMs = 2000;

/** If nothing reads it, lines are dropped before the server would wait. */
const openLog = (keys: () => string[]) =>
  pino(
    {
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      hooks: { streamWrite: (line) => withoutKeys(keys(), line) },
    },
    destination({ dest: 2, sync: false, maxLength: 16 << 20 }),
  );

/** Throws a `SetupError`. The port is taken first, so that a start that cannot work changes no state. */
export async function startServer(options: ServeOptions) {
  await using undo = new AsyncDisposableStack();
  requireBubblewrap();
  const listener = undo.adopt(await listen(options.host, options.port), (opened) => opened.close(0));
  let keys = (): string[] => [];
  const log = openLog(() => keys());
  const hosting = undo.use(await openHosting(options, log));
  keys = hosting.keys;
  // A lane of its own, so that no number of requests keeps old runs from being deleted.
  const chore = createChores(1);
  const retention = undo.use(startRetention(hosting, (what, signal) => chore("eraseRemains", what, signal)));
  const streams = undo.use(createStreams(hosting));
  const { url, isPrivate } = listener;
  listener.open(createApp(hosting, retention, streams, url), hosting.config);
  log.info({ url }, "listening");
  if (!isPrivate)
    log.warn(
      "listening beyond loopback without TLS, so tokens and files cross the network in the clear. Listen on 127.0.0.1, behind a TLS proxy.",
    );
  const cleanUp = undo.move();

  return {
    ...{ url, root: hosting.root, tokens: hosting.tokens, log },
    models: Object.keys(hosting.settings.models ?? {}),
    /** Streams outlast the runs, so that each client hears that its run was interrupted. */
    async close(): Promise<void> {
      await using _ = cleanUp;
      listener.refuseMore();
      await hosting.stopRuns();
      await listener.close(graceMs);
    },
  };
}
