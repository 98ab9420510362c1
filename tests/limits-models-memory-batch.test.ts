/** The limits that docs/models.md, memory.md and batch.md state, at their real values and one past them. */
import { mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { writeSchema } from "../agents/memory/interface.ts";
import { watchForOutage } from "../runtime/batch/here.ts";
import { readOptions } from "../runtime/batch/options.ts";
import { readTasks } from "../runtime/batch/tasks.ts";
import { placeOf } from "../runtime/memory/place.ts";
import { applyChanges } from "../runtime/memory/project.ts";
import { openStore } from "../runtime/memory/store.ts";
import { readSettings } from "../runtime/settings/file.ts";
import { NucleusError } from "../sdk/errors.ts";
import { createPurse } from "../services/model/budget.ts";
import { withDeadline } from "../services/model/deadline.ts";
import { brokenOff, unreachable } from "../services/model/faults.ts";
import { Line } from "../services/model/line.ts";
import { retryDelayMs } from "../services/model/retry.ts";
import { createTarget, longestReply } from "../services/model/target.ts";
import { batchProject, task } from "./support/batch.ts";
import { direct, now, refusal, scripted } from "./support/model.ts";
import { temporaryFolder } from "./support/project.ts";

const targetWith = (more) => createTarget("m", { baseUrl: "http://127.0.0.1/v1", ...more });
const never = new AbortController().signal;

function stopTheClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
}

test("a reply may be 8,192 tokens, or half the window", () => {
  expect([8191, 8192, 8193].map((asked) => longestReply(targetWith(), asked))).toEqual([8191, 8192, 8192]);
  const small = targetWith({ contextWindow: 4096 });
  expect([2048, 2049].map((asked) => longestReply(small, asked))).toEqual([2048, 2048]);
});

test("a request is tried again four times, and not five", async () => {
  const failing = (count) => direct([...Array(count).fill(refusal(503, "busy", now)), "Here."]);
  expect(await (await failing(4)).failure()).toBeUndefined();
  expect((await (await failing(5)).failure()).message).toContain("It was tried 5 times");
});

test("the wait doubles from 0.5 s to 30 s, and a server that is not there gets two tries in a second", () => {
  const random = vi.spyOn(Math, "random").mockReturnValue(0);
  onTestFinished(() => random.mockRestore());
  const waits = (fault, made) => made.map((count) => retryDelayMs(fault, count, 20, 0));
  expect(waits(brokenOff("cut"), [0, 1, 5, 6, 7])).toEqual([500, 1000, 16_000, 30_000, 30_000]);
  expect(waits(unreachable("ECONNREFUSED"), [0, 1, 2])).toEqual([250, 500, undefined]);
});

test("a silence may last five minutes", async () => {
  const server = await scripted([{ events: [": alive\n\n"], hang: true }]);
  stopTheClock();
  const line = new Line(targetWith().readTimeoutMs, never);
  const response = await line.fetch(`${server.url}/messages`, { method: "POST", body: '{"messages":[]}' });
  const reader = response.body.getReader();
  await reader.read();
  const waiting = reader.read().catch(() => {});
  await vi.advanceTimersByTimeAsync(0);
  await vi.advanceTimersByTimeAsync(299_999);
  expect(line.fault).toBeUndefined();
  await vi.advanceTimersByTimeAsync(1);
  await waiting;
  expect(line.fault.kind).toBe("silent");
});

test("a call may last thirty minutes", async () => {
  stopTheClock();
  await withDeadline(targetWith(), never, async ({ signal }) => {
    vi.advanceTimersByTime(1_799_999);
    expect(signal.aborted).toBe(false);
    vi.advanceTimersByTime(1);
    expect(signal.reason.code).toBe("timeout");
  });
});

test("a budget with room for a reply of 256 tokens is used, and one with less is exhausted", async () => {
  function cover(left) {
    async function reserve({ tokens }) {
      if (tokens > left) throw new NucleusError("exhausted", "too much");
    }
    return createPurse({ reserve, spend() {} }, never).cover(1000, 8192);
  }
  expect(await cover(1256)).toBe(256);
  await expect(cover(1255)).rejects.toMatchObject({ code: "exhausted" });
});

test("an entry has up to 500 characters, and memory.maxBytes goes from 1,024 to 262,144", () => {
  const fits = (length) => writeSchema.safeParse({ text: "é".repeat(length) }).success;
  expect([500, 501].map(fits)).toEqual([true, false]);
  const read = (maxBytes) => () => readSettings("/s.json", "/", JSON.stringify({ memory: { maxBytes } }));
  for (const bytes of [1024, 262_144]) expect(read(bytes)).not.toThrow();
  for (const bytes of [1023, 262_145]) expect(read(bytes)).toThrow("maxBytes");
});

test.each([
  [0, "added"],
  [1, "refused"],
])("a memory that would have 16 KiB and %i bytes: the entry is %s", (over, outcome) => {
  const place = placeOf({ project: "/p", stateFolder: temporaryFolder(), settings: {} });
  using store = openStore(place);
  mkdirSync(place.folder, { recursive: true });
  writeFileSync(place.file, `${"x".repeat(16_383 + over - "- [m:1] A.\n".length)}\n`);
  const source = { via: "memory_write", conversation: "c", seq: null, said: 1 };
  const add = () => applyChanges(store, [{ text: "A.", source }])[0].did;
  if (outcome === "added") expect(add()).toBe(outcome);
  else expect(add).toThrow("may have 16384 bytes");
});

test("a task's id has up to 200 characters, and a tasks file over 256 MiB is refused unread", () => {
  const withId = (length) => () => readTasks([task("x".repeat(length), { workspace: "." })]);
  expect(withId(200)).not.toThrow();
  expect(withId(201)).toThrow("200");
  const file = join(temporaryFolder(), "tasks.jsonl");
  writeFileSync(file, "");
  truncateSync(file, (256 << 20) + 1);
  expect(() => readTasks(file)).toThrow(/268435456|256 MiB/);
});

test("128 samples may run at once", () => {
  expect(readOptions({ concurrency: 128 }).concurrency).toBe(128);
  expect(() => readOptions({ concurrency: 129 })).toThrow("at most 128");
});

test("a batch ends at the third task, or the tenth sample, that fails in a row", () => {
  function endsAt(ids) {
    const after = watchForOutage();
    return [...ids].findIndex((id) => after({ id, status: "error", stop: "failed" })) + 1;
  }
  expect(["ababababa", "abc", "aaaaaaaaaa"].map(endsAt)).toEqual([0, 3, 10]);
});

test("a command's output is whole up to 64 KiB, and keeps its first and last 32 KiB beyond that", async () => {
  const printing = (bytes) => `head -c ${bytes} /dev/zero | tr '\\0' Z`;
  const batch = await batchProject([task("a", { setup: printing(65_536), check: printing(65_537) })], {
    script: ["Done."],
  });
  const { setup, check } = (await batch.run()).by.a;
  expect(setup.output).toBe("Z".repeat(65_536));
  expect(check.output.match(/Z+/g).map(({ length }) => length)).toEqual([32_768, 32_768]);
});
