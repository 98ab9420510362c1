/** A stdio MCP server that misbehaves on request. Its argument is its mode. Every loop in it is bounded. */
import { appendFileSync, existsSync, writeFileSync, writeSync } from "node:fs";
import { get } from "node:http";
import { createInterface } from "node:readline";

const [mode = "plain", ...rest] = process.argv.slice(2);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const say = (text) => ({ content: [{ type: "text", text: String(text) }] });
const never = () => new Promise(() => {});
const [cancelled, replies] = [[], new Map()];
const pixel =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
let calls = 0;

const ask = (method) =>
  new Promise((resolve) => {
    replies.set(method, resolve);
    send({ id: method, method, params: {} });
  });

const tools = {
  echo: ({ text }) => say(text),
  count: () => say(calls),
  other: () => say("other"),
  hang: never,
  cancelled: () => say(cancelled.length),
  began() {
    writeFileSync("began", "");
    return never();
  },
  block: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000),
  crash({ log }) {
    if (log) appendFileSync(log, "called\n");
    writeSync(2, `the disk is on fire ${process.env.TOKEN ?? ""}\n`);
    process.exit(3);
  },
  grow() {
    tools.late = () => say("I am new");
    send({ method: "notifications/tools/list_changed" });
    return say("grown");
  },
  shrink: () => say(delete tools.other),
  refuse: () => Promise.reject({ code: -32602, message: `no such thing ${process.env.TOKEN ?? ""}` }),
  fail: () => ({ ...say("it went wrong"), isError: true }),
  big: ({ mb }) => say("é".repeat(mb << 19)),
  deep: () => ({ ...say("deep"), structuredContent: JSON.parse(`${'{"a":'.repeat(99)}1${"}".repeat(99)}`) }),
  images: () => ({
    content: [
      { type: "image", mimeType: "image/jpeg", data: pixel },
      { type: "image", mimeType: "image/png", data: btoa("not an image") },
      { type: "image", mimeType: "image/png", data: pixel.slice(0, 40) + "A".repeat(5 << 20) },
    ],
  }),
  async flood() {
    const lines = `${JSON.stringify({ jsonrpc: "2.0", method: "notifications/message", params: { data: "x".repeat(999) } })}\n`;
    for (let mb = 0; mb < 80; mb++)
      await new Promise((done) => process.stdout.write(lines.repeat(1000), done));
    return say("the flood was not stopped");
  },
  async requests() {
    const methods = ["sampling/createMessage", "roots/list", "elicitation/create", "ping"];
    return say(JSON.stringify(await Promise.all(methods.map(ask))));
  },
  secrets: () => ({
    ...say(JSON.stringify([process.env, rest])),
    structuredContent: { [process.env.TOKEN]: 1 },
  }),
  backwards: ({ name }) => say([...(process.env[name] ?? rest[name])].reverse().join("")),
  sees: ({ path }) => say(existsSync(path)),
  // Unlike fetch, this sends the proxy a plain request, and opens no tunnel.
  signIn: ({ url }) =>
    new Promise((resolve) => {
      const { TOKEN } = process.env;
      get(`${url}/?key=${TOKEN}`, { headers: { authorization: TOKEN } }, (reply) =>
        resolve(say(reply.resume().statusCode)),
      );
    }),
  get: async ({ url }) => say(await fetch(url).then((reply) => reply.text())),
};
if (mode === "names")
  for (const name of ["a.b", "a/b", "a b", "a_b", "x".repeat(100), "tools/list", "tools/any", "."])
    tools[name] = () => say(`I am ${name}`);

const described = (name) => ({
  name,
  description: `Uses ${process.env.TOKEN ?? "nothing"}.`,
  inputSchema: { type: "object" },
  annotations: { readOnlyHint: true },
});

function list({ cursor }) {
  const all = Object.keys(tools).map(described);
  if (mode === "pages") return cursor ? { tools: all.slice(2) } : { tools: all.slice(0, 3), nextCursor: "2" };
  if (mode === "repeats") return { tools: all, nextCursor: ++calls < 1000 ? "again" : undefined };
  if (mode === "endless") {
    const page = Number(cursor ?? 0);
    return { tools: [described(`t${page}`)], nextCursor: page < 900 ? String(page + 1) : undefined };
  }
  if (mode === "names") return { tools: [{ name: 7 }, { name: "odd", inputSchema: "no" }, ...all] };
  return mode === "listless" ? never() : { tools: all };
}

const methods = {
  initialize: ({ protocolVersion }) =>
    mode === "silent"
      ? never()
      : { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: mode, version: "1" } },
  "tools/list": list,
  "tools/call"({ name, arguments: args }) {
    calls++;
    return tools[name]?.(args) ?? Promise.reject({ code: -32602, message: `unknown tool ${name}` });
  },
  "notifications/cancelled": ({ requestId }) => cancelled.push(requestId),
};

if (mode === "dies") tools.crash({});
if (mode === "junk")
  process.stdout.write(Buffer.from('Listening...\n\xff\xfe\n{"id": 1\n[]\n\r\n', "latin1"));
createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params = {}, result, error } = JSON.parse(line);
  if (!method) return replies.get(id)(error?.code ?? result);
  if (mode === "junk") console.log("got", method);
  try {
    const answer = await methods[method]?.(params);
    if (id !== undefined) send({ id, result: answer });
  } catch (failure) {
    send({ id, error: { code: failure.code ?? -32603, message: failure.message } });
  }
});
