/** What the kernel does with each frame of a call, in orders that the SDK would never send them in. */
import { describe, expect, test } from "vitest";
import { codes, done, inFlight, kernelCall, kindsOf, offer, read, wire } from "./support/wire.ts";

const id = "call-1";
const answer = (more) => ({ t: "answer", id, outcome: done, ...more });
const chunk = (id, data = "x") => ({ t: "chunk", id, data });
const sizeOf = (frame) => JSON.stringify(frame).length;
const padded = (make, bytes) => make("x".repeat(bytes - sizeOf(make(""))));

describe("a call", () => {
  test("reaches its service with the targets that were checked, and its answer comes back and is recorded", async () => {
    const rename = { op: "rename", target: "./a", args: { to: "b/../c" } };
    const { root, service, request, records } = await inFlight({}, rename);
    expect(request).toEqual({
      ...{ t: "request", id, service: "fs", caller: "p", op: "rename", target: "a", args: { to: "c" } },
      ...{ scope: ["."], except: [], lent: [], input: false },
    });
    expect(await service.say(answer({ outcome: { ok: true, value: 7 }, reached: ["d"] }))).toEqual([]);
    expect(root.heard()).toEqual([{ t: "reply", id: 1, outcome: { ok: true, value: 7 } }]);
    expect(records("result")).toMatchObject([{ value: 7, reached: ["d"] }]);
    expect(records("result")[0].streams).toBeUndefined();
    expect(await root.say(read(1, { announce: true, args: 5 }))).toEqual([
      { t: "began", id: 1, call: "call-2" },
    ]);
    expect(service.heard()).toMatchObject([{ args: 5 }]);
  });

  test("on URLs tells its service the scope of the root grant, however it was narrowed", async () => {
    const change = ({ services }) => Object.assign(services.fs, { targets: "url", mount: undefined });
    const { root, guests } = await wire({ change });
    await root.say(kernelCall(1, "spawn", "p", {}, { lend: { web: { from: 1, scope: ["a.test"] } } }));
    await guests["p/p"].say(read(1, { target: "http://a.test/" }));
    expect(await guests["_services/fs"].say(offer)).toMatchObject([{ scope: ["a.test"], rootScope: ["."] }]);
  });

  test("is held until its service has started, and is dropped if it ends first", async () => {
    const { root, guests, records } = await wire();
    expect(await root.say(read(1), read(2, { input: true }), chunk(2))).toEqual([]);
    expect(codes(await root.say({ t: "cancel", id: 1 }, { t: "cancel", id: 9 }))).toEqual(["cancelled"]);
    const service = guests["_services/fs"];
    expect(codes(await service.say({ t: "reserve", id: 1, call: "call-2", amounts: {} }))).toEqual([
      "cancelled",
    ]);
    expect(await service.say(offer)).toMatchObject([{ id: "call-2" }, chunk("call-2")]);
    expect(records("result")).toMatchObject([{ delivered: false }]);
  });

  test("is the business of its own service alone", async () => {
    const { root, service, records } = await inFlight();
    const [reserve, spend] = [
      { t: "reserve", id: 5, call: id, amounts: { tokens: 1 } },
      { t: "spend", id, amounts: { tokens: 1 } },
    ];
    expect(codes(await root.say(reserve, spend, chunk(id), { t: "heeded", id }))).toEqual(["cancelled"]);
    expect([...records("reserve"), ...records("spend")]).toEqual([]);
    expect(codes(await service.say(reserve, spend))).toEqual(["ok"]);
    expect(records("spend")).toHaveLength(1);
  });

  test.each([
    ["own", {}, { timeoutMs: 50 }],
    ["service's", { change: ({ services }) => Object.assign(services.fs, { timeoutMs: 50 }) }, {}],
  ])("ends at its %s deadline, and not before", async (_, options, more) => {
    const { root, service, pass } = await inFlight(options, more);
    await pass(49);
    expect(root.heard()).toEqual([]);
    await pass(1);
    expect([codes(root.heard()), service.heard()]).toEqual([["timeout"], [{ t: "cancel", id }]]);
  });

  test.each([
    ["says nothing", [], [], true],
    ["heeded it before it came", [{ t: "heeded", id }], [], true],
    ["heeds it", [], [{ t: "heeded", id }], false],
    ["answers", [], [answer()], false],
  ])(
    "that is cancelled, where its service %s, ends that service after 10 s, or not",
    async (_, before, after, ends) => {
      const { root, service, pass, endOf } = await inFlight();
      await pass(60_000);
      await service.say(...before);
      await root.say({ t: "cancel", id: 1 });
      await service.say(chunk(id), ...after);
      await pass(9999);
      expect([endOf("_services/fs"), root.heard()]).toEqual([undefined, []]);
      await pass(1);
      expect(endOf("_services/fs")).toEqual(ends ? expect.stringContaining("did not heed") : undefined);
    },
  );

  test.each([
    ["silent for 10 s, and is ended with it", [], 0],
    ["still at work, and has 10 s more", [{ t: "heeded", id }], 10_000],
  ])("that reaches its deadline has a service that is %s", async (_, frames, moreMs) => {
    const { root, service, pass, endOf } = await inFlight({}, { timeoutMs: 120_000 });
    await pass(110_000);
    expect(await service.say(...frames)).toEqual([{ t: "probe", id }]);
    await pass(9999 + moreMs);
    expect(endOf("_services/fs")).toBeUndefined();
    await pass(1);
    expect([codes(root.heard()), endOf("_services/fs")]).toEqual([
      ["timeout"],
      expect.stringContaining("did not heed"),
    ]);
  });

  test("that has ended is not probed as its deadline nears", async () => {
    const { root, service, pass } = await inFlight({}, { timeoutMs: 20_000 });
    await root.say({ t: "cancel", id: 1 });
    await service.say({ t: "heeded", id });
    await pass(10_000);
    expect(service.heard()).toEqual([]);
  });

  test("that is answered after a probe leaves its service alone", async () => {
    const { service, pass, endOf } = await inFlight({}, { timeoutMs: 20_000 });
    await pass(10_000);
    await service.say(answer());
    await pass(60_000);
    expect(endOf("_services/fs")).toBeUndefined();
  });

  test.each([
    [[], false],
    [[{ t: "heeded", id }], true],
  ])("delays the run's end until its service has heeded it (%j)", async (frames, ended) => {
    const { root, service, records } = await inFlight();
    await root.say({ t: "exit", outcome: done });
    await service.say(...frames);
    expect(records("exit")).toHaveLength(ended ? 2 : 1);
  });
});

describe("a process is ended for", () => {
  const chunks = (count) => Array(count).fill(chunk(1));
  const big = (bytes) => padded((data) => chunk(1, data), bytes);
  test.each([
    ["a second call labelled 1", {}, [read(2)], read(1)],
    ["an answer to a call that it was not handed", {}, [], answer()],
    ["a second offer", {}, [offer], offer],
    ["a frame that is not JSON", {}, [], Buffer.from("{")],
    [
      "a frame that is not UTF-8",
      {},
      [{ t: "log", text: "\ufffd" }],
      Buffer.from('{"t":"log","text":"\xff"}', "latin1"),
    ],
    ["input for a call that takes none", {}, [], chunk(1)],
    ["input for a call that takes none", { input: true }, [{ t: "end", id: 1 }], chunk(1)],
    ["more chunks than its window allows", { input: true }, chunks(16), chunk(1)],
    ["a chunk over 262144 bytes", { input: true }, [big(256 << 10)], big((256 << 10) + 1)],
    ["an acknowledgement of a chunk that was never sent", {}, [], { t: "ack", id: 1 }],
  ])("%s, and not before", async (reason, more, fine, last) => {
    const { root, endOf } = await inFlight({}, more);
    await root.say(...fine);
    expect(endOf("p")).toBeUndefined();
    await root.say(last);
    expect(endOf("p")).toBe(`it sent ${reason}`);
  });

  test.each([
    ["more chunks than its window allows", Array(17).fill(chunk(id))],
    ["an acknowledgement of a chunk that was never sent", [{ t: "ack", id }]],
    ["an answer to a call that it was not handed", [answer(), answer()]],
  ])("%s, as a service too", async (reason, frames) => {
    const { service, endOf } = await inFlight();
    await service.say(...frames);
    expect(endOf("_services/fs")).toBe(`it sent ${reason}`);
  });
});

test("both streams pass chunks and acknowledgements on, and are recorded as digests", async () => {
  const { root, service, records } = await inFlight({}, { input: true });
  await root.say(chunk(1, "in"), { t: "end", id: 1 });
  expect(await service.say({ t: "ack", id }, chunk(id, "out"), chunk(id, "out"))).toEqual([
    chunk(id, "in"),
    { t: "end", id },
  ]);
  expect(await root.say({ t: "ack", id: 1 })).toEqual([
    { t: "ack", id: 1 },
    chunk(1, "out"),
    chunk(1, "out"),
  ]);
  expect(await service.say(answer())).toEqual([{ t: "ack", id }]);
  const sha256 = "cd639dd68e0d01fe3ab38c8007770ba359b9a9e305648faec11b650c86bda22d";
  expect(records("result")[0].streams).toMatchObject({
    input: { chunks: 1, size: 5, sha256 },
    output: { chunks: 2, size: 12 },
  });
});

test.each(["input", "output"])("a stream of %s alone is recorded too", async (which) => {
  const { root, service, records } = await inFlight({}, { input: true });
  await (which === "input" ? root.say(chunk(1)) : service.say(chunk(id)));
  await service.say(answer());
  expect(Object.keys(records("result")[0].streams)).toEqual([which]);
});

describe("the limit in flight", () => {
  test("on calls counts a cancelled one until its service lets go of it, or ends", async () => {
    const { root, service } = await inFlight({ limits: { callsInFlight: 2 } });
    expect(codes(await root.say(read(2), read(3)))).toEqual(["limit"]);
    expect(codes(await root.say({ t: "cancel", id: 1 }, { t: "cancel", id: 2 }, read(3)))).toEqual([
      "cancelled",
      "cancelled",
      "limit",
    ]);
    await service.say(answer());
    expect(codes(await root.say(read(3), read(4)))).toEqual(["limit"]);
    await service.say({ t: "exit", outcome: done });
    expect(codes(await root.say(read(4), read(5), read(6)))).toEqual(["unknown_outcome", "limit"]);
  });

  test("on bytes counts frames, until they are answered", async () => {
    const { root, service } = await inFlight({ limits: { bytesInFlight: 1000 } });
    const call = (bytes) => padded((args) => read(2, { args }), bytes);
    expect(codes(await root.say(call(1001 - sizeOf(read(1)))))).toEqual(["limit"]);
    await service.say(answer());
    expect(codes(await root.say(call(1000)))).toEqual(["ok"]);
  });

  test("on bytes counts input until it is consumed, and no more calls than there are", async () => {
    const { root, service } = await inFlight(
      { limits: { bytesInFlight: 1000, callsInFlight: 1 } },
      { input: true },
    );
    const half = chunk(1, "x".repeat(500));
    await root.say(half);
    await service.say({ t: "ack", id });
    expect(codes(await root.say(half))).toEqual([]);
    expect(codes(await root.say(half))).toEqual(["limit"]);
    expect(kindsOf(service.heard())).toEqual(["chunk", "cancel"]);
  });

  test("on bytes counts what a loan inherits", async () => {
    const options = { limits: { bytesInFlight: 1000 }, grant: { except: ["x".repeat(900)] } };
    const { root } = await inFlight(options, { lend: { a: { from: 1 } } });
    expect(codes(await root.say(read(2)))).toEqual(["limit"]);
  });

  test("grows for a service with each call that it is answering, and not for a program", async () => {
    const change = ({ services }) =>
      Object.assign(services.fs, { grants: { own: { service: "other", ops: ["read"] } } });
    const { service } = await inFlight({ change, limits: { callsInFlight: 1 } });
    expect(await service.say(read(1), read(2, { input: true }), read(3))).toMatchObject([
      { id: 3, outcome: { code: "limit" } },
    ]);
    expect(await service.say(chunk(2))).toEqual([]);
  });

  test("does not grow for a program that serves", async () => {
    const { root } = await wire({ limits: { callsInFlight: 1 } });
    await root.say(kernelCall(1, "serve", "own", { interface: { targets: "name", ops: { read: {} } } }));
    expect(codes(await root.say(read(2, { handle: 3 }), read(3)))).toEqual(["limit"]);
  });
});

describe("a detached call", () => {
  const call = "call-2";
  async function withWorker(more, grant) {
    const run = await wire({ grant, limits: { callsInFlight: 2 } });
    await run.root.say(
      kernelCall(1, "spawn", "p", {}, { lend: { work: { from: 1, ...grant }, kernel: { from: 2 } } }),
    );
    const worker = run.guests["p/p"];
    await worker.say(read(1, more));
    const service = run.guests["_services/fs"];
    await service.say(offer);
    return { ...run, worker, service, detach: () => worker.say(kernelCall(2, "detach", "fs", { call })) };
  }

  test("has its input ended and its output dropped, weighs on nobody, and is the root's to cancel", async () => {
    const { root, worker, service, detach } = await withWorker({ input: true });
    await service.say(chunk(call));
    expect((await detach())[1]).toEqual({
      t: "reply",
      id: 1,
      outcome: { ok: true, value: { detached: true } },
    });
    expect(kindsOf(await service.say(chunk(call)))).toEqual(["moved", "end", "ack", "ack"]);
    expect(await worker.say(read(1), read(2))).toEqual([]);
    expect(await root.say(read(1), read(2))).toMatchObject([{ t: "adopted", id: -1, call, from: "p/p" }]);
    expect(await root.say({ t: "cancel", id: -1 })).toMatchObject([
      { id: -1, outcome: { code: "cancelled" } },
    ]);
  });

  test.each([
    [{}, []],
    [{ input: true }, [{ t: "end", id: 1 }]],
  ])("with %j has its input ended at most once", async (more, frames) => {
    const { worker, service, detach } = await withWorker(more);
    await worker.say(...frames);
    await detach();
    expect(kindsOf(service.heard())).toEqual([...kindsOf(frames), "moved"]);
  });

  test("takes no input from the root", async () => {
    const { root, detach, endOf } = await withWorker({ input: true });
    await detach();
    await root.say(chunk(-1));
    expect(endOf("p")).toContain("takes none");
  });

  test("expires though the handle that it came through has gone", async () => {
    const { root, guests, pass } = await wire();
    await root.say(
      kernelCall(1, "spawn", "p", {}, { lend: { work: { from: 1, ttlMs: 50 }, kernel: { from: 2 } } }),
    );
    await guests["p/p"].say(read(1), kernelCall(2, "detach", "fs", { call }), { t: "exit", outcome: done });
    await pass(50);
    expect(codes(root.heard())).toEqual(["cancelled"]);
  });
});

test.each([50, 2 ** 31 + 50])(
  "a grant of %d ms ends its calls at that time, and not before",
  async (ttlMs) => {
    const { root, pass } = await inFlight({ grant: { ttlMs } });
    await pass(ttlMs - 1);
    expect(root.heard()).toEqual([]);
    await pass(1);
    expect(root.heard()).toMatchObject([{ t: "revoked", handle: 1 }, { outcome: { code: "cancelled" } }]);
  },
);

test("a parent hears its child's offer and end, and a failure cannot pose as a kill", async () => {
  const logs = [];
  const { root, guests } = await wire({ onLog: (...line) => logs.push(line) });
  await root.say(kernelCall(1, "spawn", "p"), kernelCall(2, "spawn", "p"));
  const outcome = { ok: false, code: "cancelled", message: "no" };
  await guests["p/p"].say(offer, { t: "log", text: "hello" }, { t: "exit", outcome });
  await guests["p/p-2"].say({ t: "exit", outcome: done });
  expect(root.heard()).toMatchObject([
    { t: "childOffers", child: "p" },
    { outcome: { code: "failed" } },
    { outcome: done },
  ]);
  expect(logs).toEqual([["p/p", "hello"]]);
});
