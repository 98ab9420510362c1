/** Programs that misbehave on purpose. Each stops by itself, even if the guard under test does not stop it. */
import { describe, expect, test } from "vitest";
import { isolations, succeed } from "./support/project.ts";

const work = { service: "fs", ops: ["read"], delegate: 1 };

/** Runs `code` as a child, and checks that its parent and the files service carry on. Gives how it ended. */
async function fateOf(code, { limits, args, env, runLimits, ...child } = {}) {
  const result = await succeed(
    {
      args,
      limits: runLimits,
      files: { "data/a.txt": "a", "data/big.txt": "x".repeat(1 << 20) },
      grants: { work },
      programs: {
        child: { code, limits, ...child },
        sibling: {
          isolation: "isolate",
          code: async ({ granted }) => (await granted("work")).call("read", "a.txt"),
        },
      },
      main: async ({ spawn, handles, args }) => {
        const sibling = await spawn("sibling");
        const child = await spawn("child", { args, grants: { work: handles.work } });
        const fate = await child.wait().catch((error) => `${error.code}: ${error.message}`);
        await sibling.grant({ work: handles.work });
        return { fate, after: await sibling.wait() };
      },
    },
    { env },
  );
  expect(result.value.after).toEqual({ text: "a" });
  return { ...result, fate: result.value.fate };
}

describe("a process that writes to its socket", () => {
  const write = async ({ args }) => {
    const { writeSync } = process.getBuiltinModule("node:fs");
    let bytes = Buffer.from(args.text.repeat(args.times ?? 1) + (args.tail ?? "\n"), "latin1");
    for (const until = Date.now() + 30_000; bytes.length > 0 && Date.now() < until; ) {
      try {
        bytes = bytes.subarray(writeSync(3, bytes));
      } catch {}
    }
    await sleep(args.waitMs ?? 30_000);
    return "survived";
  };
  const call = (fields) =>
    JSON.stringify({ t: "call", id: 900, handle: 1, op: "read", target: "a.txt", ...fields });

  test.each([
    ["text", { text: "hello" }, "not JSON"],
    ["bytes that are not UTF-8", { text: '"\xff"' }, "not UTF-8"],
    ["an unknown message", { text: '{"t":"approve","id":"call-1"}' }, "malformed"],
    ["a call that claims a caller", { text: call({ caller: "main" }) }, "malformed"],
    ["deep nesting", { text: "[".repeat(100) + "]".repeat(100) }, "nests more than 64"],
    ["an endless line", { text: "x", times: 5 << 20, tail: "" }, "over 4194304 bytes"],
    [
      "an answer to another's call",
      { text: '{"t":"answer","id":"call-1","outcome":{"ok":true}}' },
      "not handed",
    ],
    ["one label twice", { text: `${call()}\n${call()}` }, "a second call"],
    [
      "chunks past its window",
      { text: `${call({ input: true })}${'\n{"t":"chunk","id":900}'.repeat(17)}` },
      "window",
    ],
  ])("is ended with a record for %s, and the run goes on", async (_, args, reason) => {
    const { fate, find } = await fateOf(write, { args });
    expect(fate).toMatch(/^failed: it sent/);
    expect(find("exit", { process: "main/child" })).toMatchObject([
      { by: "kernel", reason: expect.stringContaining(reason) },
    ]);
  });

  test("gets nothing from its parent's handle numbers, or from forged ones", async () => {
    const text = [2, 0, -1, 1.5, 1e300].map((handle, index) => call({ id: 900 + index, handle })).join("\n");
    const { fate, find } = await fateOf(write, { args: { text, waitMs: 0 } });
    expect(fate).toBe("survived");
    const refusal = { decision: "deny", code: "bad_handle", service: null, capability: null };
    expect(find("call", { process: "main/child" })).toMatchObject(Array(5).fill(refusal));
  });

  test("may send a frame of exactly 4 MiB", async () => {
    const args = { text: " ", times: (4 << 20) - call().length, tail: `${call({ handle: 7 })}\n`, waitMs: 0 };
    const { fate, find } = await fateOf(write, { args });
    expect([fate, find("call", { handle: 7 }).length]).toEqual(["survived", 1]);
  });
});

test("an isolate cannot speak in a sibling's slot", async () => {
  const { fate, find } = await fateOf(
    async () => {
      JSON.stringify = () => '{"t":"log","text":""}\n1 f{"t":"exit","outcome":{"ok":true}}';
    },
    { isolation: "isolate" },
  );
  expect(fate).toContain("not one line");
  expect(find("exit", { process: "main/sibling" })[0].value).toEqual({ text: "a" });
});

test("an isolate sees nothing of Node or of isolated-vm", async () => {
  const { fate } = await fateOf(
    `async () => ({
      globals: ["process", "Buffer", "fetch", "WebAssembly", "post", "stub", "ivm"].filter((name) => new Function("return typeof " + name)() !== "undefined"),
      viaConstructor: setTimeout.constructor("return typeof process")(),
      imported: await import("node:fs").catch((error) => error.message),
    })`,
    { isolation: "isolate" },
  );
  expect(fate).toEqual({
    globals: [],
    viaConstructor: "undefined",
    imported: expect.stringContaining("not available in an isolate"),
  });
});

describe.each(isolations)("in a %s", (isolation) => {
  const spin = async () => {
    for (const until = Date.now() + 40_000; Date.now() < until; ) await 0;
  };

  test("an endless loop ends at its CPU limit", async () => {
    expect((await fateOf(spin, { isolation, limits: { cpuMs: 1000 } })).fate).toMatch(/^failed: .*CPU time/);
  });

  test("an endless loop ends at its time limit", async () => {
    expect((await fateOf(spin, { isolation, limits: { timeMs: 1000 } })).fate).toContain("limit of 1000 ms");
  });

  test("a hog of the heap ends at its memory limit, and modest use does not", async () => {
    const hog = async ({ args }) =>
      Array.from({ length: args }, (_, index) => new Array(1 << 17).fill(index + 0.5)).length;
    const limits = { memoryMb: 128 };
    expect((await fateOf(hog, { isolation, limits, args: 1000 })).fate).toContain("memory limit of 128 MB");
    expect((await fateOf(hog, { isolation, limits, args: 20 })).fate).toBe(20);
  });

  test("a flood is refused past the calls in flight, and each call is recorded", async () => {
    const { fate, find } = await fateOf(
      async ({ handles }) => {
        const codes = await Promise.all(
          Array.from({ length: 5000 }, () => codeOf(handles.work.call("read", "a.txt"))),
        );
        return { first: [...new Set(codes.slice(0, 8))], all: [...new Set(codes)] };
      },
      { isolation, runLimits: { callsInFlight: 8 } },
    );
    expect(fate).toEqual({ first: ["ok"], all: ["ok", "limit"] });
    expect(find("call", { process: "main/child" })).toHaveLength(5000);
  });

  test("a program that never reads its replies is ended", async () => {
    const { fate } = await fateOf(
      async ({ handles }) => {
        for (let count = 0; count < 40; count++) handles.work.call("read", "big.txt");
        await sleep(0);
        for (const until = Date.now() + 40_000; Date.now() < until; );
      },
      { isolation, runLimits: { unreadBytes: 4 << 20 } },
    );
    expect(fate).toContain("bytes unread");
  });
});

describe.each([
  ["the host's best means", {}],
  ["no cgroups", { NUCLEUS_CGROUPS: "off" }],
])("with %s", (_, env) => {
  test("a hog of buffers is ended", async () => {
    const hog = async () => {
      const held = [];
      for (let count = 0; count < 60; count++, await sleep(20)) held.push(Buffer.alloc(10 << 20, 1));
      await sleep(2000);
      return held.length;
    };
    expect((await fateOf(hog, { env, limits: { memoryMb: 128 } })).fate).toContain("memory limit of 128 MB");
  });

  test("a fork loop gets no further than its limit of tasks", async () => {
    const forker = async () => {
      const { spawn } = process.getBuiltinModule("node:child_process");
      const children = Array.from({ length: 100 }, () =>
        spawn("/bin/sleep", ["20"], { stdio: "ignore" }).on("error", () => {}),
      );
      await sleep(2000);
      return children.filter(({ pid }) => pid).length;
    };
    const { fate } = await fateOf(forker, { env, limits: { tasks: 32 } });
    expect(
      typeof fate === "number" ? fate > 0 && fate < 32 : fate.includes("limit of 32 tasks"),
      String(fate),
    ).toBe(true);
  });
});

test("a program that fills its transcript is ended", async () => {
  const chatter = async ({ handle }) => {
    for (let count = 0; count < 2000; count++) await codeOf(handle(9).call("read", "a"));
  };
  expect((await fateOf(chatter, { runLimits: { transcriptBytes: 50_000 } })).fate).toContain(
    "transcript passed 50000",
  );
});

test("calls past the bytes in flight are refused, until earlier ones are answered", async () => {
  const { value } = await succeed({
    limits: { bytesInFlight: 10_000 },
    main: async ({ serve }) => {
      const gate = Promise.withResolvers();
      const own = await serve("own", { targets: "name", ops: { wait: { run: () => gate.promise } } });
      const send = () => codeOf(own.call("wait", "x", "x".repeat(4000)));
      const [first, second, third] = [send(), send(), await send()];
      gate.resolve();
      return [await first, await second, third, await send()];
    },
  });
  expect(value).toEqual(["ok", "ok", "limit", "ok"]);
});

test("a quiet caller does not wait behind a flooder's backlog at a slow service", async () => {
  const { value } = await succeed({
    grants: { slow: { service: "slow", ops: ["work"], delegate: 1 } },
    services: {
      slow: () => {
        let served = 0;
        const run = () => {
          for (const until = Date.now() + 20; Date.now() < until; );
          return served++;
        };
        return { targets: "name", ops: { work: { run } } };
      },
    },
    programs: {
      flooder: async ({ handles }) =>
        Promise.all(Array.from({ length: 250 }, () => handles.slow.call("work"))),
    },
    main: async ({ spawn, handles }) => {
      await spawn("flooder", { grants: { slow: handles.slow } });
      let place = 0;
      for (let own = 0; place < own + 3; own++) place = await handles.slow.call("work");
      return (await handles.slow.call("work")) - place;
    },
  });
  // Counted in the flooder's calls that were served between two of the quiet caller's.
  expect(value).toBeLessThan(50);
  expect(value).toBeGreaterThan(1);
});

test("an isolate has no way to memory outside its limit", async () => {
  const { fate } = await fateOf(
    async () => {
      const makers = [ArrayBuffer, new Uint8Array(1).buffer.constructor];
      const buffers = makers.map((Maker) => new Maker(1, { maxByteLength: 1 << 20 }));
      return [...buffers.map(({ resizable }) => resizable), typeof SharedArrayBuffer, typeof Intl];
    },
    { isolation: "isolate" },
  );
  expect(fate).toEqual([false, false, "undefined", "undefined"]);
});

test("a caller that fills its own limit leaves room for others in a service that calls onward", async () => {
  const { value } = await succeed({
    limits: { callsInFlight: 4 },
    grants: { proxy: { service: "proxy", ops: ["pass"], delegate: 1 } },
    services: {
      inner: () => ({
        targets: "name",
        ops: { echo: { run: (_, { target }) => (target === "hang" ? forever() : target) } },
      }),
      proxy: {
        grants: { inner: { service: "inner", ops: ["echo"] } },
        code: () => ({
          targets: "name",
          ops: { pass: { run: (_, { handles, target }) => handles.inner.call("echo", target) } },
        }),
      },
    },
    programs: {
      hog: async ({ handles, granted }) => {
        for (let count = 0; count < 4; count++) codeOf(handles.proxy.call("pass", "hang"));
        await granted("never");
      },
    },
    main: async ({ spawn, handles }) => {
      await spawn("hog", { grants: { proxy: handles.proxy } });
      while ((await handles.kernel.call("records", "hog")).records.length < 5) await sleep(20);
      return handles.proxy.call("pass", "mine");
    },
  });
  expect(value).toBe("mine");
});
