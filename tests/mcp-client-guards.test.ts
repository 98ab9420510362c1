/** What the bridge takes out of a server's words. No server runs here. */
import { expect, test } from "vitest";
import { httpLine } from "../services/mcp/http.ts";
import { listTools } from "../services/mcp/listing.ts";
import { resultOf } from "../services/mcp/result.ts";
import { createSecrets } from "../services/mcp/secrets.ts";
import { stdioLine } from "../services/mcp/stdio.ts";
import { having } from "./support/tools.ts";

const token = "token-s3cret";
const secrets = createSecrets({ "env TOKEN": token, "env PIN": "12345678" });
const listed = (...tools) =>
  listTools(
    { getServerCapabilities: () => ({ tools: {} }), request: async () => ({ tools }) },
    secrets,
    60_000,
  );

test("a secret is in no tool's name or schema", async () => {
  const listing = await listed({ name: `get_${token}` }, { name: "a", inputSchema: { default: token } });
  expect(listing).toMatchObject({
    tools: [{ op: "a", parameters: { default: "[hidden]" } }],
    warnings: [having('"get_[hidden]" is left out')],
  });
});

test("a tool whose schema is too large or too deep is left out", async () => {
  const deep = JSON.parse(`${'{"a":'.repeat(40)}1${"}".repeat(40)}`);
  const large = { title: "x".repeat(64 << 10) };
  expect(await listed({ name: "deep", inputSchema: deep }, { name: "large", inputSchema: large })).toEqual({
    tools: [],
    warnings: Array(2).fill(having("too large")),
  });
});

test("a secret is hidden in a text that is cut, and as a number", () => {
  const [start] = resultOf({ content: [{ type: "text", text: token.padEnd(4 << 20) }] }, secrets).content;
  expect(start.text.slice(0, 20).trim()).toBe("[hidden]");
  const { structuredContent } = resultOf({ content: [], structuredContent: [12345678, 7] }, secrets);
  expect(structuredContent).toEqual(["[hidden]", 7]);
});

test("a result has at most 1,000 blocks", () => {
  const { content } = resultOf({ content: Array(1002).fill({ type: "text", text: "a" }) }, secrets);
  expect(content.slice(999).map(({ text }) => text)).toEqual(["a", "[2 more are left out.]"]);
});

test("what a server prints in place of MCP is shown without a secret, even one at the cut", async () => {
  const printed = [{ stdout: `${"x".repeat(190)}${token}\n` }];
  const kernel = { stream: () => Object.assign(printed, { result: { status: 1 } }) };
  const line = stdioLine({ command: "server" }, secrets, kernel, {});
  await new Promise((onclose) => Object.assign(line.transport, { onclose }).start());
  expect(line.advice()).toContain("x[hidden]\n");
});

test.each(["file:///nothing", "https://me:word@a.test/mcp"])("the url %s gets no line", (url) => {
  expect(() => httpLine({ url }, secrets)).toThrow("must be http or https");
});

test("a key that a server repeats from a form's query is hidden", () => {
  const KEY = "aB3~x/y+z=(0123 456)";
  expect(createSecrets({ KEY }).hide(`?${new URLSearchParams({ k: KEY })}`)).toBe("?k=[hidden]");
});
