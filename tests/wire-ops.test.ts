/** Approvals, and the two kernel ops that answer later, frame by frame. */
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { temporaryFolder } from "./support/project.ts";
import { codes, done, inFlight, kernelCall, kindsOf, offer, read, wire } from "./support/wire.ts";

describe("an approval", () => {
  const yes = { approved: true, by: "someone" };
  const grant = { ask: ["read", "rename"] };
  async function asking(options) {
    const asked = [];
    return { asked, ...(await wire({ grant, onApproval: (request) => asked.push(request), ...options })) };
  }

  test("shows the call as it will be made, and fits that call alone, once", async () => {
    const { root, kernel, asked, guests, settle } = await asking();
    await root.say(read(1, { op: "rename", args: { to: "b/../c" } }), read(2, { args: 5 }));
    const [first, second] = asked;
    expect(asked).toMatchObject([{ args: { to: "c" }, onBehalfOf: [], command: undefined }, { args: 5 }]);
    const decide = (digest) => kernel.decide(first.id, digest, yes).code ?? "ok";
    expect([second, first, first].map(({ digest }) => decide(digest))).toEqual([
      "invalid",
      "ok",
      "not_found",
    ]);
    await settle();
    expect(await guests["_services/fs"].say(offer)).toMatchObject([{ id: first.id }]);
    await root.say({ t: "cancel", id: 1 }, { t: "cancel", id: 2 });
    expect(asked.map(({ signal }) => signal.aborted)).toEqual([false, true]);
  });

  test("is not asked for a call that has already ended", async () => {
    const { root, asked } = await asking();
    expect(codes(await root.say(read(1), { t: "cancel", id: 1 }))).toEqual(["cancelled"]);
    expect(asked).toEqual([]);
  });

  test("is refused where there is nobody to ask", async () => {
    const { root } = await wire({ grant });
    expect(codes(await root.say(read(1)))).toEqual(["rejected"]);
  });

  test("names the process whose loan a service is using, and not those above it", async () => {
    const change = ({ services }) =>
      Object.assign(services.fs, { grants: { own: { service: "other", ops: ["read"], ask: ["read"] } } });
    const { root, guests, asked } = await asking({ change });
    await root.say(kernelCall(1, "spawn", "p", {}, { lend: { work: { from: 1 } } }));
    await guests["p/p"].say(read(1, { op: "list", lend: { loan: { from: 1 } } }));
    const lend = { loan: { from: 2 } };
    await guests["_services/fs"].say(offer, read(1, { handle: 2 }), read(2), read(3, { lend }));
    expect(asked.map(({ onBehalfOf }) => onBehalfOf)).toEqual([["p/p"], [], ["p/p"]]);
  });

  test("names a service that lent its own grant", async () => {
    const own = { own: { service: "other", ops: ["read", "list"], ask: ["read"] } };
    const change = ({ services }) => Object.assign(services.fs, { grants: own });
    const { root, guests, asked } = await asking({ change });
    await root.say(read(1, { op: "list" }));
    await guests["_services/fs"].say(offer, read(1, { op: "list", lend: { loan: { from: 1 } } }));
    await guests["_services/other"].say(offer, read(1));
    expect(asked).toMatchObject([{ onBehalfOf: ["_services/fs"] }]);
  });

  test("of a command shows its mounts", async () => {
    const { root, asked } = await asking();
    await root.say(kernelCall(1, "exec", "true", {}, { lend: { work: { from: 1 } } }));
    expect(asked[0].command.mounts).toMatchObject([{ path: "/data", access: "write" }]);
  });
});

test("a loan to a service expires by itself", async () => {
  const { service, pass } = await inFlight({}, { lend: { loan: { from: 1, ttlMs: 5 } } });
  await pass(5);
  expect(service.heard()).toEqual([{ t: "revoked", handle: 1 }]);
});

test("pages of records are read one at a time, by each tree in turn, and not for a call that has ended", async () => {
  const change = ({ start }) => start.push({ ...start[0], as: "q" });
  const { guests, pass, records } = await wire({ change });
  const page = (id, offset) => kernelCall(id, "records", "p", { offset });
  for (const root of [guests.p, guests.q]) await root.say(kernelCall(1, "spawn", "p"));
  await guests.p.say(page(1), page(2, 1), page(3), page(4), { t: "cancel", id: 4 });
  await guests.q.say(page(1));
  await pass(0);
  const results = () =>
    records("result")
      .slice(3)
      .map(({ process, code }) => `${process} ${code ?? "ok"}`);
  expect(results()).toEqual(["p ok"]);
  await pass(9);
  expect(results()).toEqual(["p ok", "q ok", "p invalid", "p ok"]);
  expect(guests.q.heard()).toMatchObject([
    { outcome: { value: { records: [{ type: "start" }], more: false } } },
  ]);
  await guests.q.say(page(1));
  await pass(0);
  expect(codes(guests.q.heard())).toEqual(["ok"]);
});

describe("a command", () => {
  /** Each ends by itself within 20 s. `until` waits for a message to the root that passes its test. */
  async function running(script, args, more, change) {
    const run = await wire({ commands: true, change });
    const call = kernelCall(1, "exec", "timeout", { args: ["20", "sh", "-c", script], ...args }, more);
    const heard = await run.root.say(call);
    let isOver = false;
    void run.kernel.done.then(() => {
      isOver = true;
    });
    async function until(test) {
      for (; !heard.some(test) && !isOver; heard.push(...run.root.heard())) await sleep(5);
      return heard.find(test);
    }
    const say = async (...frames) => heard.push(...(await run.root.say(...frames)));
    return {
      ...run,
      heard,
      until,
      say,
      outcome: async () => (await until(({ t }) => t === "reply")).outcome,
    };
  }
  const input = (data) => ({ t: "chunk", id: 1, data });

  test("reads its stdin argument, and then the end of its input", async () => {
    const { outcome } = await running("cat", { stdin: "hello" });
    expect((await outcome()).value).toMatchObject({ status: 0, stdout: "hello" });
  });

  test("reads chunks of text and of bytes, and acknowledges each", async () => {
    const { say, outcome, heard } = await running("cat", {}, { input: true });
    await say(input("a"), input({ base64: "Yg==" }), { t: "end", id: 1 });
    expect((await outcome()).value).toMatchObject({ status: 0, stdout: "ab" });
    expect(kindsOf(heard)).toEqual(["ack", "ack", "reply"]);
  });

  test.each([7, { base64: "Yg==", more: 1 }])("is ended by the input %j", async (data) => {
    const { say, outcome } = await running("cat", {}, { input: true });
    await say(input(data), { t: "end", id: 1 });
    expect(await outcome()).toMatchObject({ code: "invalid" });
  });

  test("streams more than a window of output, as it is acknowledged", async () => {
    const { say, until, heard, outcome } = await running("head -c 2000000 /dev/zero", { stream: "base64" });
    for (let next = 0; (await until((_, index) => index === next)).t === "chunk"; next++)
      await say({ t: "ack", id: 1 });
    expect(heard.length).toBeGreaterThan(17);
    expect((await outcome()).value).toMatchObject({ status: 0, size: { stdout: 2_000_000 } });
  });

  test("is not started for a call that was cancelled in the same round", async () => {
    // With no launcher of commands, a start would abort the run.
    const { root } = await wire();
    expect(codes(await root.say(kernelCall(1, "exec", "true"), { t: "cancel", id: 1 }))).toEqual([
      "cancelled",
    ]);
  });

  test("is killed when its call is cancelled", async () => {
    const root = temporaryFolder();
    const change = ({ services }) => Object.assign(services.fs.mount, { root });
    const script = `echo ready; sleep 8; touch ${root}/late`;
    const { say, until, kernel } = await running(
      script,
      { stream: "text" },
      { lend: { work: { from: 1 } } },
      change,
    );
    await until(({ data }) => data?.stdout);
    await say({ t: "cancel", id: 1 }, { t: "exit", outcome: done });
    await kernel.done;
    expect(readdirSync(root)).toEqual([]);
  });
});
