/** Stdio servers that misbehave. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { odd, offered, tryServers } from "./support/mcp.ts";
import { eventually } from "./support/project.ts";
import { calling, converse, failure, having } from "./support/tools.ts";

test("each tool is listed once, whether the list has pages, repeats its cursor or never ends", async () => {
  const modes = ["plain", "pages", "repeats", "endless"];
  const { bodies, stderr } = await tryServers(Object.fromEntries(modes.map((mode) => [mode, odd(mode)])), {
    echo: ["mcp__pages__echo", {}],
  });
  const [plain, pages, repeats, endless] = modes.map((mode) =>
    offered(bodies()[0]).flatMap((name) => name.split(`mcp__${mode}__`)[1] ?? []),
  );
  expect(plain).toContain("echo");
  expect([pages, repeats]).toEqual([plain, plain]);
  expect(endless).toHaveLength(200);
  expect(stderr).toContain("repeats: its list repeats a page");
  expect(stderr).toContain("endless: its list has over 200 pages");
});

test("names that become equal when made legal stay distinct and stable, and grants use the server's own", async () => {
  const names = ["a.b", "a/b", "a b", "a_b", "x".repeat(100)];
  const server = "My Server (é) ".repeat(9);
  const first = await tryServers(
    { s: odd("names"), [server]: odd(), s__a: odd() },
    { none: ["list_dir", {}] },
  );
  const all = offered(first.bodies()[0]);
  expect(new Set(all).size).toBe(all.length);
  expect(all.filter((name) => !/^[\w-]{1,64}$/.test(name))).toEqual([]);
  expect(all.filter((name) => name.startsWith("mcp__My_Server")).length).toBeGreaterThan(10);
  for (const name of ["tools/list", "tools/any", ".", "odd"])
    expect(first.stderr).toContain(`"${name}" is left out`);

  const legal = all.filter((name) => /^mcp__s__(a_b|xxx)/.test(name) && !/__a__/.test(name));
  const { said, find } = await tryServers(
    { s: odd("names", { disabledTools: ["a/b"] }) },
    Object.fromEntries(legal.map((name, at) => [`call${at}`, [name, {}]])),
  );
  expect(Object.values(said)).toEqual(
    names.map((name) => (name === "a/b" ? failure("denied") : `I am ${name}`)),
  );
  expect(find("call", { service: "mcp-s" }).flatMap(({ op }) => (op === "tools/list" ? [] : op))).toEqual(
    names,
  );
});

test("a crash is an unknown outcome with the server's last words, is not retried, and the next call restarts it", async () => {
  const { said, read } = await tryServers(
    { s: odd("plain", { write: ["."] }) },
    { before: ["mcp__s__count", {}], crash: ["mcp__s__crash", { log: "log" }], after: ["mcp__s__count", {}] },
  );
  expect(said).toEqual({ before: "1", crash: failure("unknown_outcome", "status 3"), after: "1" });
  expect(said.crash).toContain("the disk is on fire");
  expect(read("log")).toBe("called\n");
});

test("a call that hangs is cancelled at the server, and a server that answers nothing is replaced", async () => {
  const { said } = await tryServers(
    { s: odd("plain", { timeoutMs: 1500 }) },
    {
      hang: ["mcp__s__hang", {}],
      cancelled: ["mcp__s__cancelled", {}],
      block: ["mcp__s__block", {}],
      after: ["mcp__s__count", {}],
    },
  );
  expect(said).toEqual({
    hang: failure("timeout", "told to stop"),
    cancelled: "1",
    block: failure("timeout", "starts afresh"),
    after: "1",
  });
});

test("stopping a turn cancels the call at the server, which goes on serving", async () => {
  const { conversation, project, said } = await converse(
    [calling({ began: ["mcp__s__began", {}] }), calling({ cancelled: ["mcp__s__cancelled", {}] }), "Done."],
    { settings: { mcpServers: { s: odd("plain", { write: ["."] }) } } },
  );
  const stop = new AbortController();
  const turn = conversation.send("Go.", { signal: stop.signal });
  await eventually(() => expect(existsSync(join(project, "began"))).toBe(true));
  stop.abort();
  await turn;
  await conversation.send("Again.");
  expect(said().cancelled).toBe("1");
});

test("servers that die, hang or never list are reported once and waited for once, and the others work", async () => {
  const mcpServers = {
    dies: odd("dies"),
    silent: odd("silent", { startTimeoutMs: 2000 }),
    listless: odd("listless", { startTimeoutMs: 5000 }),
    junk: odd("junk"),
  };
  const { conversation, said, events } = await converse(
    ["One.", "Two.", calling({ echo: ["mcp__junk__echo", { text: "hi" }] }), "Three."],
    { settings: { mcpServers } },
  );
  for (const prompt of ["1", "2", "3"]) await conversation.send(prompt);
  expect(said().echo).toBe("hi");
  expect(
    events.flatMap(({ type, text }) => (type === "notice" && !text.startsWith("waiting") ? text : [])).sort(),
  ).toEqual([
    expect.stringMatching(/dies cannot be listed: the server ended with status 3.*on fire/s),
    having("listless cannot be listed: the server did not answer in time"),
    expect.stringMatching(/silent cannot be listed: .*within 2000 ms.*startTimeoutMs/),
  ]);
});

test("a result that is too large or too deep is cut down, and a flood ends the server", async () => {
  const sizes = `const sizes = [];
    for (const mb of [2, 6]) sizes.push((await tools.mcp__s__big({ mb })).content.map(({ text }) => text.length > 1e5 ? "long" : text));
    return JSON.stringify(sizes);`;
  const { said, bodies } = await tryServers(
    { s: odd() },
    {
      sizes: ["run_code", { code: sizes }],
      deep: ["mcp__s__deep", {}],
      images: ["mcp__s__images", {}],
      huge: ["mcp__s__big", { mb: 33 }],
      flood: ["mcp__s__flood", {}],
      after: ["mcp__s__count", {}],
    },
  );
  expect(said).toEqual({
    sizes: having('[["long"],["long","[Cut from 3145728 characters. Ask for less.]"]]'),
    deep: "deep\n[Its structured content is too large, and is left out.]",
    images: "[An image.]\n[image/png cannot be shown.]\n[This image is too large, and is left out.]",
    huge: failure("unknown_outcome", "over 32 MiB"),
    flood: failure("unknown_outcome", "nobody asked for"),
    after: "1",
  });
  expect(JSON.stringify(bodies()[1]).match(/data:image\/\w+/g)).toEqual(["data:image/png"]);
});

test("a server's own requests are refused, and its errors reach the model as errors", async () => {
  const long = "😀\n".repeat(100_000);
  const { said, track } = await tryServers(
    { s: odd() },
    {
      requests: ["mcp__s__requests", {}],
      refuse: ["mcp__s__refuse", {}],
      fail: ["mcp__s__fail", {}],
      long: [
        "run_code",
        {
          code: `const text = "😀\\n".repeat(100000); return (await tools.mcp__s__echo({ text })).content[0].text.length`,
        },
      ],
    },
  );
  expect(said).toEqual({
    requests: "[-32601,-32601,-32601,{}]",
    refuse: failure("invalid", "no such thing"),
    fail: "it went wrong",
    long: String(long.length),
  });
  expect(track.find(({ type, id }) => type === "tool_result" && id === "fail").failed).toBe(true);
});
