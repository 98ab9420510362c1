/** The web service. It has the host's network and the keys, and dials only what a call's grant covers. */
import { lookup } from "node:dns/promises";
import { gatePerCaller } from "../../sdk/gate.ts";
import { defineService } from "../../sdk/index.ts";
import { createStriker } from "./credentials.ts";
import { follow, limited } from "./follow.ts";
import { web } from "./interface.ts";
import { presentPage, receivePage } from "./page.ts";
import { emitBytes, relayRequest, relayTunnel } from "./relay.ts";
import { search } from "./search.ts";
import { createVisitor } from "./visit.ts";

const keys = new Map<string, string>(Object.entries(JSON.parse(process.env.KEYS ?? "{}")));
const strike = createStriker(keys.values());
const visiting = createVisitor((host) => lookup(host, { all: true }), keys, strike);
/** A page is held whole, and takes a sandbox to convert. */
const inTurn = gatePerCaller(4);
const { ops } = web;

export default defineService({
  targets: web.targets,
  ops: {
    fetch: {
      ...ops.fetch,
      run: (input, call) =>
        inTurn(call, async () => {
          const place = { target: call.target, query: input.query, path: input.path };
          const received = await visiting(call, "fetchTimeoutMs", (visit) => receivePage(place, visit));
          return presentPage(received, input, call, strike.text);
        }),
    },
    download: {
      ...ops.download,
      run: (rest, call) =>
        visiting(call, "fetchTimeoutMs", async (visit) => {
          const { url, status, headers, body } = await follow({ target: call.target, ...rest }, "*/*", visit);
          await call.emit({ status, headers });
          return { url, status, bytes: await emitBytes(limited(body, "maxDownloadBytes", visit), visit) };
        }),
    },
    search: {
      ...ops.search,
      run: (asked, call) =>
        inTurn(call, () => visiting(call, "fetchTimeoutMs", (visit) => search(asked, visit))),
    },
    request: {
      ...ops.request,
      run: (input, call) => visiting(call, "idleTimeoutMs", (visit) => relayRequest(input, visit)),
    },
    connect: { ...ops.connect, run: (_, call) => visiting(call, "idleTimeoutMs", relayTunnel) },
  },
});
