/** The model service through the real kernel, sandbox and SDKs. */
import { globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { apis, key, now, refusal, scripted, withModels } from "./support/model.ts";
import { eventually, fileOps, project, succeed } from "./support/project.ts";

const spentBy = (find) => find("result", { process: "main" }).map(({ spent }) => spent);

test.each(apis)("%s: reasoning, text and calls are streamed, charged and sent back", async (api) => {
  const calls = [{ name: "read", args: { path: "a" }, id: "c1" }];
  const server = await scripted([
    {
      reasoning: "Look first.",
      text: "Reading 😀😀😀",
      calls,
      usage: { input: 100, output: 20, cached: 60 },
    },
    "It says A.",
  ]);
  const { value, find } = await succeed({
    ...withModels({ m: { baseUrl: server.url, api, name: "real-name" } }),
    main: async ({ handles: { model } }) => {
      const tools = [{ name: "read", description: "Reads.", parameters: { type: "object" } }];
      const stream = model.stream("complete", "m", {
        system: "Be brief.",
        tools,
        messages: [{ role: "user", text: "Go" }],
      });
      const chunks = await Array.fromAsync(stream);
      const first = await stream.result;
      const messages = [first.message, { role: "tool", callId: "c1", text: "A" }];
      return { chunks, first, second: await model.call("complete", "m", { after: first.context, messages }) };
    },
  });

  const joined = (kind) => value.chunks.map((chunk) => chunk[kind] ?? "").join("");
  expect(["reasoning", "text", "calling"].map(joined)).toEqual(["Look first.", "Reading 😀😀😀", "read"]);
  expect(value.first).toMatchObject({ stop: "tools", message: { text: "Reading 😀😀😀", calls } });
  expect(value.second).toMatchObject({ stop: "end", message: { text: "It says A." } });
  expect(spentBy(find)[0]).toMatchObject({
    tokens: 120,
    inputTokens: 100,
    outputTokens: 20,
    cachedTokens: 60,
  });

  const [first, second] = server.requests;
  expect(first.body.model).toBe("real-name");
  expect(Object.keys(first.headers).filter((name) => /auth|key/.test(name))).toEqual([]);
  expect({ ...second.body, messages: second.body.messages.slice(0, -2) }).toEqual(first.body);
  expect(JSON.stringify(second.body.messages.at(-2))).toContain("Look first.");
  expect(server.connections()).toBe(1);
});

test("only configured and granted models are dialled, and a context serves only its own caller", async () => {
  const server = await scripted([refusal(400, "no"), "yes", "again"], [{ id: "a", max_model_len: 4096 }]);
  const endpoint = { baseUrl: server.url };
  const { value } = await succeed({
    ...withModels(
      { m: endpoint, n: endpoint, other: endpoint },
      { scope: ["m", "n", "absent", "constructor"] },
    ),
    main: async ({ handles: { model }, spawn }) => {
      const says = (text) => [{ role: "user", text }];
      const one = await model.call("stage", "m", { system: "S", messages: says("one") });
      const { context } = await model.call("stage", "m", { after: one.context, messages: says("two") });
      const ask = (target, after) =>
        codeOf(model.call("complete", target, { after, messages: says("three") }));
      return {
        others: [await ask("other"), await ask("absent"), await ask("constructor")],
        stolen: await (await spawn("child", { args: context, grants: { model } })).wait(),
        elsewhere: await ask("n", context),
        stale: await ask("m", one.context),
        afterFailure: [await ask("m", context), await ask("m", context)],
        described: await model.call("describe", "m"),
      };
    },
    programs: {
      child: ({ handles, args }) =>
        codeOf(handles.model.call("complete", "m", { after: args, messages: [] })),
    },
  });
  expect(value).toEqual({
    others: ["denied", "not_found", "not_found"],
    ...{ stolen: "not_found", elsewhere: "not_found", stale: "not_found" },
    afterFailure: ["failed", "ok"],
    described: { models: [{ name: "a", contextWindow: 4096 }] },
  });
  expect(server.requests).toHaveLength(3);
  expect(server.requests[1].body.messages).toEqual([
    { role: "system", content: "S" },
    { role: "user", content: "one\n\ntwo\n\nthree" },
  ]);
});

test("parallel children cannot overdraw, even if every reply is as long as it may be", async () => {
  const server = await scripted(({ max_tokens }) => ({
    text: "x",
    delayMs: 100,
    usage: { input: 300, output: max_tokens },
  }));
  const { value, find } = await succeed({
    ...withModels({ m: { baseUrl: server.url, maxOutputTokens: 4000 } }, { budget: { tokens: 11_000 } }),
    isolation: "isolate",
    main: async ({ handles: { model }, spawn }) => {
      const children = await Promise.all(
        Array.from({ length: 8 }, () => spawn("child", { grants: { model } })),
      );
      return Promise.all(children.map((child) => child.wait()));
    },
    programs: {
      child: ({ handles }) =>
        codeOf(handles.model.call("complete", "m", { messages: [{ role: "user", text: "Go" }] })),
    },
  });
  const allowed = server.requests.map(({ body }) => body.max_tokens).sort((a, b) => b - a);
  expect(allowed).toEqual([4000, 4000, 1000, 256]);
  expect(value.sort()).toEqual([...Array(4).fill("exhausted"), ...Array(4).fill("ok")]);
  const charged = find("result").reduce((sum, { spent }) => sum + (spent?.tokens ?? 0), 0);
  expect(charged).toBe(4000 + 4000 + 1000 + 256 + 4 * 300);
});

test("a request that is refused, redirected or never connects costs nothing", async () => {
  const [elsewhere, gone] = [await scripted([]), await scripted([])];
  const redirect = { status: 307, headers: { location: `${elsewhere.url}/chat/completions` } };
  const server = await scripted([refusal(503, "busy", now), refusal(400, "bad"), redirect, redirect]);
  await gone.close();
  const { value, find } = await succeed({
    ...withModels(
      {
        m: { baseUrl: server.url },
        a: { baseUrl: server.url, api: "anthropic" },
        gone: { baseUrl: gone.url },
      },
      { budget: { tokens: 10_000 } },
    ),
    main: async ({ handles: { model } }) => {
      const errors = [];
      for (const target of ["m", "m", "a", "gone"]) {
        const asked = model.call("complete", target, { messages: [{ role: "user", text: "Go" }] });
        errors.push(await asked.catch(({ code, message }) => `${code}: ${message}`));
      }
      return errors;
    },
  });
  expect(value).toEqual([
    `failed: the model m at ${server.url} answered 400: bad. It was tried 2 times`,
    expect.stringMatching(/^failed: .* answered 307: http.* No redirect is followed/),
    expect.stringMatching(/^failed: .* answered 307: http.* No redirect is followed/),
    expect.stringMatching(
      /^unavailable: the model gone at .*ECONNREFUSED.* Check that the server is running/,
    ),
  ]);
  expect(elsewhere.connections()).toBe(0);
  expect(spentBy(find).map(({ tokens }) => tokens)).toEqual([0, 0, 0, 0]);
});

test.each(apis)(
  "%s: cancelling closes the connection, and leaves the earlier context usable",
  async (api) => {
    const server = await scripted(async (_, index) => {
      if (index === 0) return { text: "never ending", hang: true };
      await eventually(() => expect(server.requests[0].closed).toBe(true));
      return "fine";
    });
    const { value, find } = await succeed({
      ...withModels({ m: { baseUrl: server.url, api } }),
      main: async ({ handles: { model } }) => {
        const { context } = await model.call("stage", "m", { messages: [{ role: "user", text: "Go" }] });
        for await (const _ of model.stream("complete", "m", { after: context, messages: [] })) break;
        return (await model.call("complete", "m", { after: context, messages: [] })).message.text;
      },
    });
    expect(value).toBe("fine");
    expect(spentBy(find)[1].tokens).toBeGreaterThan(0);
  },
);

test("a reply that is larger than a chunk arrives whole", async () => {
  const text = `a${"😀\u0001".repeat(100_000)}`;
  const server = await scripted([{ text }]);
  const { value } = await succeed({
    ...withModels({ m: { baseUrl: server.url } }),
    main: async ({ handles: { model } }) => {
      const stream = model.stream("complete", "m", { messages: [{ role: "user", text: "Go" }] });
      const pieces = (await Array.fromAsync(stream)).map(({ text }) => text);
      const { message } = await stream.result;
      return [
        pieces.every((piece) => piece.isWellFormed()),
        pieces.join("") === message.text,
        message.text.length,
      ];
    },
  });
  expect(value).toEqual([true, true, text.length]);
});

test("a key reaches the server, and no record, output, error, reply, file read or command", async () => {
  const fileKey = "sk-file-93b1c07e55d2aa46";
  const server = await scripted((_, index) => {
    const sent = /sk-[\w-]+/.exec(JSON.stringify(server.requests.at(-1).headers))[0];
    return [
      refusal(401, `Incorrect API key provided: ${sent}`),
      { status: 400, body: `${"x".repeat(490)}${sent}` },
      { text: `<${sent}>`, reasoning: sent, calls: [{ name: sent, id: sent, args: { [sent]: sent } }] },
      { events: [`event: message_start\ndata: {${sent}\n\n`] },
      { events: [{ type: "error", error: { message: sent } }] },
    ][index % 5];
  });
  const endpoint = { baseUrl: server.url, retries: 0 };
  const { services, grants } = withModels({
    env: { ...endpoint, keyEnv: "TEST_MODEL_KEY" },
    file: { ...endpoint, keyFile: "data/conf/key.txt", api: "anthropic" },
  });
  const { run, folder } = project({
    files: { "data/conf/key.txt": `${fileKey}\n`, "data/conf/other.txt": "visible\n" },
    services: { ...services, shell: { use: "shell" } },
    grants: { ...grants, work: { service: "fs", ops: fileOps }, shell: { service: "shell", ops: ["run"] } },
    main: async ({ handles: { model, work, shell } }) => {
      const seen = [];
      for (const target of ["env", "file"]) {
        for (let turn = 0; turn < 5; turn++) {
          const stream = model.stream("complete", target, { messages: [{ role: "user", text: "Go" }] });
          const chunks = await Array.fromAsync(stream).catch(() => []);
          const outcome = await stream.result.catch(({ message }) => message);
          seen.push({ streamed: chunks.map(({ text }) => text ?? "").join(""), outcome });
        }
      }
      const command = "cat conf/*; env; cat /proc/[0-9]*/environ";
      const { stdout } = await shell.call("run", ".", { command }, { lend: { work } });
      return { seen, stdout, env: process.env, read: await codeOf(work.call("read", "conf/key.txt")) };
    },
  });
  const { value, stdout, stderr } = await run({ env: { TEST_MODEL_KEY: key } });

  expect(server.requests[0].headers.authorization).toBe(`Bearer ${key}`);
  expect(JSON.stringify(server.requests[5].headers)).toContain(fileKey);
  expect(value).toMatchObject({ read: "denied", stdout: expect.stringContaining("visible") });
  expect(value.seen[0].outcome).toMatch(/provided: \[key\]\. Check the key in the variable TEST_MODEL_KEY$/);
  expect(value.seen[5].outcome).toMatch(/Check the key in the file data\/conf\/key.txt$/);
  expect([value.seen[2].streamed, value.seen[7].streamed]).toEqual(["<[key]>", "<[key]>"]);
  const written = globSync("**", { cwd: folder })
    .map((path) => join(folder, path))
    .filter((path) => statSync(path).isFile() && !path.endsWith("conf/key.txt"))
    .map((path) => readFileSync(path, "utf8"));
  const bodies = JSON.stringify(server.requests.map(({ body }) => body));
  expect([stdout, stderr, bodies, ...written].join("\n")).not.toMatch(/sk-test|sk-file/);
});
