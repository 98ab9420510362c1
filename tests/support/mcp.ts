/** MCP servers for tests, as entries of `mcpServers`, and on loopback ports. */
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { repository } from "./project.ts";
import { tryTools } from "./tools.ts";

export const official = (name) =>
  join(repository, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

export const oddServer = join(repository, "tests/support/mcp-server.ts");

/** The misbehaving server, whose tools need no approval unless `more` says otherwise. */
export const odd = (mode = "plain", more = {}) => ({
  command: "node",
  args: [oddServer, mode],
  autoApprove: ["*"],
  ...more,
});

/** Has the model make `calls`, with these servers in the user's settings. `servers` may be a function of the chat. */
export const tryServers = (servers, calls, { settings, ...options } = {}) =>
  tryTools(calls, {
    ...options,
    async prepare(chat) {
      chat.setSettings({
        ...settings,
        mcpServers: typeof servers === "function" ? await servers(chat) : servers,
      });
    },
  });

export const offered = (body) =>
  body.tools.map((tool) => tool.function.name).filter((name) => name.startsWith("mcp__"));

/** All that a run has stored, printed or sent to the model. */
export function everythingOf({ state, stdout, stderr, bodies }) {
  const files = readdirSync(state, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1"));
  return [...stored, stdout, stderr, JSON.stringify(bodies())].join("\n");
}

/** `answer` gets each request with its `body` read. */
export async function listen(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    request.body = Buffer.concat(await Array.fromAsync(request)).toString();
    requests.push(request);
    await answer(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(close);
  const { port } = server.address();
  return { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, requests, close };
}
