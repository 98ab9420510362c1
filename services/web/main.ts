/** The web service. It has the host's network and the keys, and dials only what a call's grant covers. */
import { lookup } from "node:dns/promises";
import { defineService } from "../../sdk/index.ts";
import { web } from "./interface.ts";
import { relayRequest, relayTunnel } from "./relay.ts";
import { createVisitor } from "./visit.ts";

const keys = new Map<string, string>(Object.entries(JSON.parse(process.env.KEYS ?? "{}")));
const visiting = createVisitor((host) => lookup(host, { all: true }), keys);
const { ops } = web;

export default defineService({
  targets: web.targets,
  ops: {
    request: {
      ...ops.request,
      run: (input, call) => visiting(call, "idleTimeoutMs", (visit) => relayRequest(input, visit)),
    },
    connect: { ...ops.connect, run: (_, call) => visiting(call, "idleTimeoutMs", relayTunnel) },
  },
});
