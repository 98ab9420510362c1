/** The limits of the SDK and of the web, PDF and MCP services, from both sides and at their default values. */
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { renderContent } from "../agents/loop/tools/content.ts";
import { Answer } from "../sdk/guest/answer.ts";
import { encode } from "../sdk/guest/link.ts";
import { listTools } from "../services/mcp/listing.ts";
import { resultOf } from "../services/mcp/result.ts";
import { createSecrets } from "../services/mcp/secrets.ts";
import { createStriker } from "../services/web/credentials.ts";
import { follow, limited } from "../services/web/follow.ts";
import { createVisitor } from "../services/web/visit.ts";
import { succeed } from "./support/project.ts";
import { redirect, site } from "./support/web.ts";

const codeOf = (task) =>
  Promise.try(task).then(
    () => "ok",
    (error) => error.code,
  );
const bothSides = async (limit, task) => [
  await codeOf(() => task(limit)),
  await codeOf(() => task(limit + 1)),
];
const sizeOf = (value) => JSON.stringify(value).length;

describe("a guest", () => {
  test.each([
    ["log", 4 << 20],
    ["chunk", 256 << 10],
  ])("may send a %s of %d bytes", async (t, limit) => {
    const send = (bytes) => encode({ t, data: "x".repeat(bytes - sizeOf({ t, data: "" })) });
    expect(await bothSides(limit, send)).toEqual(["ok", "limit"]);
  });

  test("may report 96 further targets of a call", async () => {
    function reach(count) {
      const { context } = new Answer({}, new Map(), {}, {}, {}, {});
      for (let index = 0; index < count; index++) context.reach(index);
    }
    expect(await bothSides(96, reach)).toEqual(["ok", "limit"]);
  });
});

test("a service that is stuck up to a deadline is ended with it, and one that only waits is not", async () => {
  const tool = (calls = 0) => ({
    targets: "name",
    ops: {
      count: { run: () => ++calls },
      wait: { run: (_, { signal }) => new Promise((resolve) => signal.addEventListener("abort", resolve)) },
      block: { run: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000) },
    },
  });
  const { value } = await succeed({
    services: { tool },
    grants: { tool: { service: "tool", ops: ["count", "wait", "block"] } },
    limits: { serviceGraceMs: 5000 },
    main: async ({ handles: { tool } }) => {
      const after = async (op) => [
        await codeOf(tool.call(op, ".", {}, { timeoutMs: 5500 })),
        await tool.call("count"),
      ];
      return [await tool.call("count"), ...(await after("wait")), ...(await after("block"))];
    },
  });
  expect(value).toEqual([1, "timeout", 2, "timeout", 1]);
});

describe("the web service", () => {
  const visiting = createVisitor(undefined, new Map(), createStriker([]));
  const call = (target) => ({
    ...{ target, scope: ["."], except: [], settings: { allowPrivate: true } },
    ...{ signal: new AbortController().signal, reach() {} },
  });

  test.each([
    ["maxPageBytes", 8 << 20],
    ["maxDownloadBytes", 64 << 20],
  ])("has a %s of %d", async (name, limit) => {
    const receive = (bytes) =>
      visiting(call("http://a.test/"), "fetchTimeoutMs", (visit) =>
        Array.fromAsync(limited([Buffer.allocUnsafe(bytes - 1), Buffer.alloc(1)], name, visit)),
      );
    expect(await bothSides(limit, receive)).toEqual(["ok", "limit"]);
  });

  test("follows 10 redirects", async () => {
    const { url } = await site({ "/0": "here", "*": ({ url }) => redirect(`/${url.slice(1) - 1}`) });
    const get = (hops, target = `${url}/${hops}`) =>
      visiting(call(target), "fetchTimeoutMs", (visit) => follow({ target }, "*/*", visit));
    expect(await bothSides(10, get)).toEqual(["ok", "limit"]);
  });

  test.each([
    ["fetchTimeoutMs", 60_000],
    ["idleTimeoutMs", 300_000],
  ])("has a %s of %d", async (name, limit) => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const take = (ms) =>
      visiting(call("http://a.test/"), name, async ({ signal }) => {
        vi.advanceTimersByTime(ms);
        signal.throwIfAborted();
      });
    expect(await bothSides(limit - 1, take)).toEqual(["ok", "timeout"]);
  });
});

describe("of an MCP server", () => {
  const secrets = createSecrets({});
  function list(pages) {
    const request = async ({ params: { cursor = "0" } }) => ({
      tools: pages[cursor],
      nextCursor: Number(cursor) + 1 < pages.length ? String(Number(cursor) + 1) : undefined,
    });
    return listTools({ getServerCapabilities: () => ({ tools: {} }), request }, secrets, 60_000);
  }
  const tools = (count, more) =>
    Array.from({ length: count }, (_, index) => ({ name: `t${1000 + index}`, ...more }));
  async function padded(bytes) {
    const some = tools(600, { description: "x".repeat(3400) });
    const { tools: listed } = await list([some]);
    const missing = bytes - listed.reduce((sum, tool) => sum + sizeOf(tool), 0);
    some[0].inputSchema = { title: "x".repeat(missing - '"title":"",'.length) };
    return [some];
  }

  test.each([
    ["pages", 200, (count) => tools(count).map((tool) => [tool]), 200],
    ["tools", 1000, (count) => [tools(count)], 1000],
    ["bytes", 2 << 20, padded, 599],
  ])("the list is read up to its limit of %s, %d", async (_, limit, pagesOf, kept) => {
    const [whole, cut] = [await list(await pagesOf(limit)), await list(await pagesOf(limit + 1))];
    expect([whole.warnings.length, cut.warnings.length, cut.tools.length]).toEqual([0, 1, kept]);
  });

  test("a result is whole up to 3 MiB", () => {
    const block = (bytes) => ({ type: "text", text: "x".repeat(bytes - sizeOf({ type: "text", text: "" })) });
    const last = (bytes) =>
      resultOf({ content: [block(bytes)] }, secrets)
        .content.at(-1)
        .text.slice(0, 4);
    expect([last(3 << 20), last((3 << 20) + 1)]).toEqual(["xxxx", "[Cut"]);
  });

  test("a model sees 8 images of a result", () => {
    const image = { type: "image", mimeType: "image/png", data: "iVBORw0KGgoAAAAA" };
    const seen = (count) => renderContent({ content: Array(count).fill(image) }).images.length;
    expect([seen(8), seen(9)]).toEqual([8, 8]);
  });

  test.each([
    ["env NAME", 8],
    ["env API_KEY", 4],
  ])("the value of %s is hidden from %d characters up", (name, length) => {
    const said = (value) => createSecrets({ [name]: value }).hide(value);
    expect([said("x".repeat(length)), said("x".repeat(length - 1))]).toEqual([
      "[hidden]",
      "x".repeat(length - 1),
    ]);
  });
});
