import { describe, expect, test } from "vitest";
import { isolations, project, succeed } from "./support/project.ts";

const work = { service: "fs", ops: ["read"], scope: ["work"], delegate: 2 };
const files = { "data/work/a.txt": "héllo 🌍" };

describe.each(isolations)("a program in a %s", (isolation) => {
  test("calls, spawns with arguments, and gets its child's result", async () => {
    const { value, find } = await succeed({
      isolation,
      files,
      grants: { work },
      args: { path: "work/a.txt" },
      main: async ({ spawn, args }) =>
        (await spawn("child", { args, grants: { mine: { from: "work" } } })).wait(),
      programs: {
        child: async ({ handles, args, process }) => ({
          process,
          ...(await handles.mine.call("read", args.path)),
        }),
      },
    });
    expect(value).toEqual({ process: "main/child", text: "héllo 🌍" });
    const [parent] = find("start", { process: "main" });
    expect(find("start", { process: "main/child" })).toMatchObject([
      { isolation, grants: [{ parent: parent.grants[1].id }] },
    ]);
  });

  test("learns how each child ended", async () => {
    const { value } = await succeed({
      isolation,
      main: async ({ spawn }) => {
        const children = [];
        for (const how of ["throw", "timer", "reject", "cycle", "hang"])
          children.push(await spawn("child", { args: how }));
        await children.at(-1).kill();
        return Promise.all(
          children.map((child) => child.wait().catch((error) => [child.name, error.code, error.message])),
        );
      },
      programs: {
        child: async ({ args }) => {
          const cycle = {};
          cycle.self = cycle;
          if (args === "throw") throw new NucleusError("cancelled", "thrown");
          if (args === "timer") setTimeout(() => JSON.parse("{"));
          if (args === "reject") Promise.reject(new Error("unhandled"));
          return args === "cycle" ? cycle : forever();
        },
      },
    });
    expect(value).toEqual([
      ["child", "failed", "thrown"],
      ["child-2", "failed", expect.stringContaining("JSON")],
      ["child-3", "failed", "unhandled"],
      ["child-4", "failed", expect.stringContaining("cannot be sent as JSON")],
      ["child-5", "cancelled", "killed by main"],
    ]);
  });

  test("is granted a handle later, and loses all that came from it when it is revoked", async () => {
    const { value, find } = await succeed({
      isolation,
      files,
      grants: { work },
      main: async ({ spawn, handles, serve }) => {
        const reached = Promise.withResolvers();
        const bell = await serve("bell", {
          targets: "name",
          ops: { ring: { run: () => reached.resolve() } },
        });
        const child = await spawn("child", {
          grants: { kernel: handles.kernel, bell: { from: bell, delegate: 1 } },
        });
        const wider = await codeOf(child.grant({ late: { from: "work", scope: ["."] } }));
        await child.grant("late", { from: handles.work, delegate: 1 });
        await reached.promise;
        await child.revoke("late");
        return [wider, ...(await child.wait()), await codeOf(handles.work.call("read", "work/a.txt"))];
      },
      programs: {
        child: async ({ granted, spawn, handles }) =>
          (await spawn("leaf", { grants: { late: await granted("late"), bell: handles.bell } })).wait(),
        leaf: async ({ handles: { late, bell }, revoked }) => {
          const before = await codeOf(late.call("read", "work/a.txt"));
          await bell.call("ring");
          await revoked("late");
          return [before, await codeOf(late.call("read", "work/a.txt"))];
        },
      },
    });
    expect(value).toEqual(["denied", "ok", "revoked", "ok"]);
    expect(find("grant", { decision: "deny" })).toMatchObject([{ process: "main", holder: "main/child" }]);
    expect(find("revoke", { process: "main", by: "main" })).toMatchObject([
      { by: "main", name: "late", derived: [expect.any(String)] },
    ]);
  });

  test("has timers, a console and abort signals", async () => {
    const { value, stderr } = await succeed({
      isolation,
      main: async () => {
        const seen = [];
        clearTimeout(setTimeout(() => seen.push("cleared"), 1));
        await new Promise((resolve) => {
          const timer = setInterval(() => seen.push("tick") === 2 && resolve(clearInterval(timer)), 1);
        });
        const signal = AbortSignal.timeout(5);
        await new Promise((resolve) => signal.addEventListener("abort", resolve));
        console.log("said \u001b[2J", 7);
        return [...seen, signal.reason.name];
      },
    });
    expect(value).toEqual(["tick", "tick", "TimeoutError"]);
    expect(stderr).toContain("said \\u{1b}[2J 7");
  });

  test("is refused a message past the limits, and goes on", async () => {
    const { value } = await succeed({
      isolation,
      grants: { work },
      main: async ({ handles: { work } }) => {
        const nested = (levels) => JSON.parse("[".repeat(levels) + "]".repeat(levels));
        const payloads = ["é".repeat(2 ** 21 - 100), "é".repeat(2 ** 21), nested(63), nested(64)];
        return Promise.all(payloads.map((args) => codeOf(work.call("write", "work/a", args))));
      },
    });
    expect(value).toEqual(["denied", "limit", "denied", "limit"]);
  });
});

test("a parent's end ends its children, and one failed start program fails the run", async () => {
  const { status, report, find } = await project({
    main: async ({ spawn }) => void (await spawn("idle")),
    programs: { idle: async () => forever(), broken: async () => JSON.parse("") },
    start: [
      { program: "main", grants: { spawn: { service: "kernel", ops: ["spawn"] } } },
      { program: "broken" },
      { program: "broken" },
    ],
  }).run();
  expect(status).toBe(1);
  expect(report.programs).toMatchObject({
    main: { ok: true },
    broken: { ok: false },
    "broken-2": { ok: false },
  });
  expect(find("exit", { process: "main/idle" })).toMatchObject([
    { code: "cancelled", reason: "its parent main ended" },
  ]);
});

test("spawn uses the first handle that allows the program, and each refusal is recorded", async () => {
  const spawnOnly = (scope) => ({ service: "kernel", ops: ["spawn"], scope });
  const { value, find } = await succeed({
    grants: { kernel: spawnOnly(["ghost"]), second: spawnOnly(["child"]) },
    main: async ({ spawn }) => [
      await (await spawn("child")).wait(),
      await codeOf(spawn("main")),
      await codeOf(spawn("ghost")),
      await codeOf(spawn("child", { as: "../x" })),
      await codeOf(spawn("child", { as: "child" })),
    ],
    programs: { child: async ({ spawn }) => codeOf(spawn("child")) },
  });
  expect(value).toEqual(["bad_handle", "denied", "not_found", "invalid", "exists"]);
  expect(find("call", { decision: "deny" }).map(({ code }) => code)).toEqual(value);
});

test("records gives a descendant's transcript in pages, and nobody else's", async () => {
  const { value, records } = await succeed({
    main: async ({ spawn, handles: { kernel } }) => {
      await (await spawn("child")).wait();
      const pages = [];
      for (let page = { next: 0, more: true }; page.more; pages.push(page.records)) {
        page = await kernel.call("records", "child", { offset: page.next });
      }
      const refused = [];
      for (const target of ["..", ".", "../_services/fs", "main"])
        refused.push(await codeOf(kernel.call("records", target)));
      refused.push(await codeOf(kernel.call("records", "child", { offset: 5 })));
      return { pages: pages.length, seqs: pages.flat().map(({ seq }) => seq), refused };
    },
    programs: {
      child: async ({ handle }) => {
        for (let count = 0; count < 200; count++) await codeOf(handle(1).call("read", "x".repeat(4000)));
      },
    },
  });
  expect(value).toEqual({
    pages: 2,
    seqs: records.filter(({ process }) => process === "main/child").map(({ seq }) => seq),
    refused: ["denied", "denied", "denied", "denied", "invalid"],
  });
});

test("three hundred isolates live at once", async () => {
  const { value } = await succeed({
    files,
    grants: { work },
    main: async ({ spawn }) => {
      const children = [];
      for (let count = 0; count < 300; count++) children.push(await spawn("child"));
      for (const child of children) await child.grant({ work: { from: "work" } });
      return new Set(await Promise.all(children.map((child) => child.wait()))).size;
    },
    programs: {
      child: {
        isolation: "isolate",
        code: async ({ granted, process }) =>
          process + (await (await granted("work")).call("read", "work/a.txt")).text,
      },
    },
  });
  expect(value).toBe(300);
});

test("a changed copy of a handle is refused, and is not passed on whole", async () => {
  const { value } = await succeed({
    grants: { work },
    main: async ({ spawn, handles }) =>
      codeOf(spawn("main", { grants: { work: { ...handles.work, scope: ["work/a"] } } })),
  });
  expect(value).toBe("invalid");
});
