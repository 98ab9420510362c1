/**
 * A command's HTTP proxy. It runs in the command's sandbox, and turns each connection into a call on one of
 * the command's handles. It decides nothing, and is trusted no more than the command.
 */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { ProgramContext } from "../../sdk/types.ts";
import { trustVariables } from "./authorities.ts";
import { answerConnect } from "./connect.ts";
import type { ProxySettings } from "./interface.ts";
import { ownNames } from "./loopback.ts";
import { answerRequest } from "./request.ts";
import { createRouter } from "./routes.ts";
import { createTraffic } from "./traffic.ts";

/** Those that wait for their turn, or are idle, included. Past this, a new one is closed at once. */
const maxConnections = 2048;

export default async function proxy(context: ProgramContext & { folders?: Record<string, string> }) {
  // A command that stops its own servers by name, or signals its whole group, keeps its network.
  process.title = "nucleus-proxy";
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => {});

  const handles = Object.values(context.handles);
  const network = { router: createRouter(handles), traffic: createTraffic() };
  // The command is the only client, so none is timed out, and an idle proxy never wakes.
  const server = createServer({
    requestTimeout: 0,
    headersTimeout: 0,
    keepAliveTimeout: 0,
    connectionsCheckingInterval: 2 ** 31 - 1,
  })
    .on("request", (request, response) => answerRequest(network, request, response))
    .on("connect", (request, client, head) =>
      answerConnect(network, request.url ?? "", client as Socket, head),
    );
  server.maxConnections = maxConnections;
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: maxConnections }), "listening");

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const usual = { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: ownNames(handles).join(",") };
  const variables = {
    ...usual,
    ...Object.fromEntries(Object.entries(usual).map(([name, value]) => [name.toLowerCase(), value])),
    NODE_USE_ENV_PROXY: "1",
    ...trustVariables((context.settings as ProxySettings).authorities, context.folders?.own ?? ""),
  };
  // The kernel starts the command on this line.
  console.log(JSON.stringify(variables));
  await once(server, "close");
}
