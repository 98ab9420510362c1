import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { isolations, succeed } from "./support/project.ts";
import { sha256 } from "./support/records.ts";

const tool = () => {
  const seen = { runs: 0, aborted: 0, emitted: 0 };
  const aborted = (signal) =>
    new Promise((resolve) => signal.addEventListener("abort", () => resolve(seen.aborted++)));
  return {
    targets: "name",
    ops: {
      seen: { run: () => seen },
      lookup: {
        input: z.object({ id: z.string() }),
        target: ({ id }) => id,
        run: ({ id }, { caller }) => ({ id, caller, runs: ++seen.runs }),
      },
      hang: {
        run: async (_, { signal, emit }) => {
          await Promise.all([aborted(signal), emit("began")]);
        },
      },
      count: {
        run: async ({ to }, { emit }) => {
          for (let number = 0; number < to; number++, seen.emitted++) await emit(number);
          return { total: to };
        },
      },
      sum: {
        run: async (_, { input }) => {
          let sum = 0;
          for await (const number of input) sum += number;
          return sum;
        },
      },
      think: {
        run: async ({ most, used }, { reserve, spend }) => {
          await reserve({ tokens: most });
          if (used !== undefined) spend({ tokens: used });
        },
      },
      borrow: {
        run: async ({ path }, { lent }) => {
          seen.kept = lent.loan;
          return lent.loan.call("read", path);
        },
      },
      reuse: { run: () => seen.kept.call("read", "work/a.txt") },
      refuse: { run: () => Promise.reject(new NucleusError("denied", "not today")) },
      huge: { run: () => "x".repeat(5 << 20) },
      crash: { run: () => process.exit(3) },
      spin: {
        run: async (_, { emit }) => {
          await emit("began");
          await sleep(0);
          for (const until = Date.now() + 60_000; Date.now() < until; );
        },
      },
    },
  };
};
const ops = [
  "seen",
  "lookup",
  "hang",
  "count",
  "sum",
  "think",
  "borrow",
  "reuse",
  "refuse",
  "huge",
  "crash",
  "spin",
];
const withTool = (description, grant = {}) =>
  succeed({
    services: { tool },
    files: { "data/work/a.txt": "a", "data/work/b.txt": "b" },
    ...description,
    grants: { tool: { service: "tool", ops, delegate: 1, ...grant }, work: { service: "fs", ops: ["read"] } },
  });

test("a service starts on its first allowed call, and not before", async () => {
  const { find, folder } = await withTool({
    main: async ({ handles }) => codeOf(handles.tool.call("other", "x")),
  });
  expect(find("start").map(({ process }) => process)).toEqual(["main"]);
  expect(existsSync(join(folder, "out/_services"))).toBe(false);
});

test("a handler runs only for valid arguments that touch the checked target", async () => {
  const { value, find } = await withTool(
    {
      main: async ({ handles: { tool } }) => [
        await codeOf(tool.call("lookup", "A1", { id: "A2" })),
        await codeOf(tool.call("lookup", "A2", { id: "A2" })),
        await codeOf(tool.call("lookup", "A1", { id: 1 })),
        await codeOf(tool.call("refuse", "A1")),
        await codeOf(tool.call("huge", "A1")),
        await tool.call("lookup", "A1", { id: "A1" }),
      ],
    },
    { scope: ["A1"] },
  );
  expect(value).toEqual([
    "denied",
    "denied",
    "invalid",
    "denied",
    "limit",
    { id: "A1", caller: "main", runs: 1 },
  ]);
  expect(find("call").map(({ decision }) => decision)).toEqual([
    "allow",
    "deny",
    "allow",
    "allow",
    "allow",
    "allow",
  ]);
});

test("a call that loses its service is unknown_outcome, and the next call starts it again", async () => {
  const { value, find } = await withTool({
    main: async ({ handles: { tool } }) => {
      await tool.call("lookup", "a", { id: "a" });
      const lost = await Promise.all([codeOf(tool.call("hang")), codeOf(tool.call("crash"))]);
      return [...lost, (await tool.call("seen")).runs];
    },
  });
  expect(value).toEqual(["unknown_outcome", "unknown_outcome", 0]);
  expect(find("exit", { process: "_services/tool" })).toMatchObject([
    { reason: expect.stringContaining("status 3") },
    { ok: true },
  ]);
});

test("a service that cannot start is unavailable, and the record says that it never saw the call", async () => {
  const { value, find } = await withTool({
    services: { tool: { code: tool, folders: { gone: { path: "data/gone" } } } },
    files: { "data/gone/x": "" },
    main: async ({ handles }) => {
      await handles.all.call("rename", "gone", { to: "moved" });
      return codeOf(handles.tool.call("seen"));
    },
    start: [
      {
        program: "main",
        grants: { tool: { service: "tool", ops }, all: { service: "fs", ops: ["rename"] } },
      },
    ],
  });
  expect(value).toBe("unavailable");
  expect(find("result").at(-1).delivered).toBe(false);
});

test("a service that is stuck past a cancellation is ended and started again", async () => {
  const { value, find } = await withTool({
    limits: { serviceGraceMs: 3000 },
    main: async ({ handles: { tool } }) => {
      for await (const _ of tool.stream("spin")) {
        await sleep(300);
        break;
      }
      return [await codeOf(tool.call("seen")), await codeOf(tool.call("seen"))];
    },
  });
  expect(value).toEqual(["unknown_outcome", "ok"]);
  expect(find("exit", { process: "_services/tool" })[0].reason).toContain("did not heed");
});

describe.each(isolations)("a caller in a %s", (isolation) => {
  test("streams both ways, and a slow reader holds the service back", async () => {
    const { value, find } = await withTool({
      isolation,
      main: async ({ handles: { tool } }) => {
        const stream = tool.stream("count", "x", { to: 100 });
        while ((await tool.call("seen")).emitted < 16) await sleep(5);
        await sleep(100);
        const { emitted } = await tool.call("seen");
        const chunks = [];
        for await (const chunk of stream) chunks.push(chunk);
        const sum = await tool.call("sum", "x", {}, { input: chunks });
        return { emitted, sum, ...(await stream.result), unread: await tool.call("count", "x", { to: 50 }) };
      },
    });
    expect(value).toEqual({ emitted: 16, sum: 4950, total: 100, unread: { total: 50 } });
    const lines = Array.from({ length: 100 }, (_, number) => `${number}\n`).join("");
    const digest = { chunks: 100, size: lines.length, sha256: sha256(lines) };
    expect(
      find("result")
        .flatMap(({ streams }) => streams ?? [])
        .slice(0, 2),
    ).toEqual([{ output: digest }, { input: digest }]);
  });

  test("cancels by signal, by deadline and by leaving a stream, and the handler is told", async () => {
    const { value } = await withTool({
      isolation,
      main: async ({ handles: { tool } }) => {
        for await (const _ of tool.stream("hang")) break;
        const controller = new AbortController();
        const stream = tool.stream("hang", "x", {}, { signal: controller.signal });
        await stream[Symbol.asyncIterator]().next();
        controller.abort();
        const late = await codeOf(tool.call("hang", "x", {}, { timeoutMs: 1000 }));
        return [await codeOf(stream.result), late, (await tool.call("seen")).aborted];
      },
    });
    expect(value).toEqual(["cancelled", "timeout", 3]);
  });

  test("serves a channel itself, and a plugin through its child", async () => {
    const { value } = await withTool({
      isolation,
      main: async ({ serve, spawn, handles }) => {
        const board = {
          targets: "path",
          ops: { post: { run: (_, { caller, target }) => [caller, target] } },
        };
        const root = await serve("board", board);
        const posted = await (
          await spawn("poster", { grants: { board: { from: root, scope: ["team"] } } })
        ).wait();
        const taken = await Promise.all(["fs", "kernel", "board"].map((name) => codeOf(serve(name, board))));

        const child = await spawn("plugin");
        const plugin = await child.serve("plugin");
        const answered = await plugin.call("where");
        await child.kill();
        const afterKill = await codeOf(plugin.call("where"));
        await (await spawn("plugin")).serve("plugin");
        return { posted, taken, answered, afterKill, replaced: await handles.plugin.call("where") };
      },
      programs: {
        poster: async ({ handles: { board } }) => [
          await board.call("post", "team//a"),
          await codeOf(board.call("post", "b")),
        ],
        plugin: { code: '{ targets: "name", ops: { where: { run: (_, { process }) => process } } }' },
      },
    });
    expect(value).toEqual({
      posted: [["main/poster", "team/a"], "denied"],
      taken: ["exists", "exists", "exists"],
      answered: "main/plugin",
      afterKill: "revoked",
      replaced: "main/plugin-2",
    });
  });
});

test("expiry cancels a call in flight, and is recorded", async () => {
  const { value, find } = await withTool({
    main: async ({ handles, spawn }) => {
      const child = await spawn("child");
      await child.grant({ tool: { from: handles.tool, ttlMs: 4000 } });
      return child.wait();
    },
    programs: {
      child: async ({ granted }) => {
        const tool = await granted("tool");
        return [await codeOf(tool.call("hang")), await codeOf(tool.call("seen"))];
      },
    },
  });
  expect(value).toEqual(["cancelled", "expired"]);
  expect(find("revoke")).toMatchObject([
    { process: "main/child", by: "kernel", reason: expect.stringContaining("expired") },
  ]);
});

test("a loan is narrowed, is charged to its lender, and ends with the call", async () => {
  const { value, find } = await withTool({
    services: { tool: { code: tool, isolation: "isolate" } },
    main: async ({ handles: { tool } }) => {
      const lend = { loan: { from: "work", scope: ["work/a.txt"] } };
      return [
        await tool.call("borrow", "x", { path: "work/a.txt" }, { lend }),
        await codeOf(tool.call("borrow", "x", { path: "work/b.txt" }, { lend })),
        await codeOf(tool.call("reuse")),
      ];
    },
  });
  expect(value).toEqual([{ text: "a" }, "denied", "revoked"]);
  const [loan] = find("call", { op: "borrow" })[0].lent;
  expect(loan).toMatchObject({ loan: true, scope: ["work/a.txt"] });
  expect(find("call", { process: "_services/tool" })[0].capability).toBe(loan.id);
});

test("a reservation is settled by what was spent, or else in full", async () => {
  const { value, find } = await withTool(
    {
      main: async ({ handles: { tool } }) => [
        await codeOf(tool.call("think", "x", { most: 100, used: 30 })),
        await codeOf(tool.call("think", "x", { most: 71 })),
        await codeOf(tool.call("think", "x", { most: 70 })),
        await codeOf(tool.call("seen")),
      ],
    },
    { budget: { tokens: 100 } },
  );
  expect(value).toEqual(["ok", "exhausted", "ok", "exhausted"]);
  expect(find("result").map(({ spent }) => spent.tokens)).toEqual([30, undefined, 70]);
  expect(find("reserve").map(({ decision }) => decision)).toEqual(["allow", "deny", "allow"]);
});

test("a service has the folders, key, network and grants that the composition gives it, and no others", async () => {
  const server = createServer((socket) => socket.end()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await new Promise((resolve) => server.once("listening", resolve));
  const code = () => ({
    targets: "name",
    network: true,
    ops: {
      probe: {
        run: async ({ port }, { folders, settings, handles }) => {
          const { writeFile } = process.getBuiltinModule("node:fs/promises");
          const socket = process.getBuiltinModule("node:net").connect(port, "127.0.0.1");
          const network = await codeOf(process.getBuiltinModule("node:events").once(socket, "connect"));
          const writes = await Promise.all(
            Object.values(folders).map((at) => codeOf(writeFile(`${at}/new`, "made"))),
          );
          return { network, writes, settings, env: Object.keys(process.env), handles: Object.keys(handles) };
        },
      },
    },
  });
  const folders = { ro: { path: "ro" }, rw: { path: "rw", write: true } };
  const grants = { own: { service: "fs", ops: ["read"] } };
  const { value, folder, records } = await succeed(
    {
      files: { "ro/x": "", "rw/x": "" },
      services: {
        bare: code,
        rich: { code, folders, grants, network: true, env: ["TOOL_KEY"], settings: 7 },
      },
      grants: { bare: { service: "bare", ops: ["probe"] }, rich: { service: "rich", ops: ["probe"] } },
      args: { port: server.address().port },
      main: async ({ handles, args }) => [
        await handles.bare.call("probe", "x", args),
        await handles.rich.call("probe", "x", args),
      ],
    },
    { env: { TOOL_KEY: "key-value" } },
  );
  expect(value).toEqual([
    { network: "ECONNREFUSED", writes: [], env: [], handles: [] },
    { network: "ok", writes: ["EROFS", "ok"], settings: 7, env: ["TOOL_KEY"], handles: ["own"] },
  ]);
  expect(readFileSync(join(folder, "rw/new"), "utf8")).toBe("made");
  expect(JSON.stringify(records) + readFileSync(join(folder, "out/seal.json"))).not.toContain("key-value");
});

test("cancelling escapes neither the bill nor the limit on calls in flight", async () => {
  const { value, find } = await succeed({
    limits: { callsInFlight: 2 },
    services: {
      model: () => ({
        targets: "name",
        ops: {
          answer: {
            run: async (_, { spend, emit }) => {
              spend({ tokens: 100 });
              await emit("answer");
              await forever();
            },
          },
        },
      }),
    },
    grants: {
      metered: { service: "model", ops: ["answer"], budget: { tokens: 100 } },
      free: { service: "model", ops: ["answer"] },
    },
    main: async ({ handles: { metered, free } }) => {
      const grab = async (handle) => {
        for await (const _ of handle.stream("answer")) break;
      };
      const codes = [];
      for (const handle of [metered, metered, free, free]) codes.push(await codeOf(grab(handle)));
      return codes;
    },
  });
  expect(value).toEqual(["ok", "exhausted", "ok", "limit"]);
  expect(find("result")[0]).toMatchObject({ code: "cancelled", spent: { tokens: 100 } });
});
