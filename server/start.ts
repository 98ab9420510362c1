import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { destination, pino } from "pino";
import { type HostingOptions, openHosting } from "../runtime/hosting/index.ts";
import { createApp } from "./app.ts";

export interface ServeOptions extends HostingOptions {
  host: string;
  port: number;
}

export async function startServer(options: ServeOptions) {
  const hosting = await openHosting(options, pino(destination(2)));
  const server = serve({ fetch: createApp(hosting).fetch, hostname: options.host, port: options.port });
  await once(server, "listening");
  const first = hosting.tokens.list().length === 0;
  return {
    url: `http://${options.host}:${(server.address() as AddressInfo).port}`,
    firstToken: first
      ? hosting.tokens.create({ person: "operator", role: "operator", projects: ["*"] }).secret
      : undefined,
    async close() {
      server.close();
      await hosting[Symbol.asyncDispose]();
    },
  };
}
