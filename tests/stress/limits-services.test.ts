/** The limits of services that take tens of megabytes to reach, from both sides and at their default values. */
import { expect, test } from "vitest";
import { httpLine } from "../../services/mcp/http.ts";
import { mcpDefaults } from "../../services/mcp/interface.ts";
import { createSecrets } from "../../services/mcp/secrets.ts";
import { createServer } from "../../services/mcp/server.ts";
import { lines, pdfOf, stream } from "../support/pdf.ts";
import { succeed } from "../support/project.ts";
import { site, typed } from "../support/web.ts";

test("a PDF may have 64 MiB", async () => {
  const body = pdfOf([lines("One")], { objects: [stream(" ".repeat((64 << 20) - 900))] });
  const padded = (bytes) => Buffer.concat([body, Buffer.alloc(bytes - body.length, "\n")]);
  const { value } = await succeed({
    files: { "data/fits": padded(64 << 20), "data/over": padded((64 << 20) + 1) },
    services: { pdf: { use: "pdf" } },
    grants: { pdf: { service: "pdf", ops: ["read"] }, files: { service: "fs", ops: ["read"] } },
    main: ({ handles: { pdf, files } }) =>
      Promise.all(["fits", "over"].map((name) => codeOf(pdf.call("read", name, {}, { lend: { files } })))),
  });
  expect(value).toEqual(["ok", "limit"]);
});

test("an MCP server's reply over HTTP may have 32 MiB", async () => {
  const { url } = await site({
    "*"({ body }) {
      const { id, params } = JSON.parse(body);
      if (id === undefined) return { status: 202 };
      const { protocolVersion, arguments: { bytes = 0 } = {} } = params;
      const hello = { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } };
      const result = protocolVersion ? hello : { content: [] };
      return typed("application/json", JSON.stringify({ jsonrpc: "2.0", id, result }).padEnd(bytes));
    },
  });
  const secrets = createSecrets({});
  const server = createServer(() => httpLine({ url }, secrets), secrets, mcpDefaults);
  const call = (bytes) => server.call("big", { bytes }, new AbortController().signal);
  expect(await call(32 << 20)).toMatchObject({ content: [] });
  await expect(call((32 << 20) + 1)).rejects.toThrow("over 32 MiB");
});
