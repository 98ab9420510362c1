import * as fc from "fast-check";
import { expect, test } from "vitest";
import { decodeFrame, Garbage } from "../kernel/frames.ts";
import { createReceiver } from "../kernel/receive.ts";
import { createOutbox, valuesIn } from "../sdk/json-pipe.ts";
import { splitLines } from "../sdk/lines.ts";

const fuzz = (...args) =>
  fc.assert(fc.property(...args), { seed: Number(process.env.SEED ?? 1), numRuns: 3000 });
const call = (fields) =>
  Buffer.from(JSON.stringify({ t: "call", id: 1, handle: 1, op: "read", target: "a", ...fields }));

test("the line reader gives the same lines however the bytes are cut, up to the first that is too long", async () => {
  const chunks = fc.array(
    fc.array(fc.constantFrom(10, 13, 97, 98, 195, 0), { maxLength: 9 }).map((bytes) => Buffer.from(bytes)),
  );
  await fuzz(chunks, fc.integer({ min: 1, max: 14 }), (pieces, maxBytes) => {
    const lines = [];
    const feed = splitLines(maxBytes, (line) => lines.push(line));
    const accepted = pieces.map(feed).every(Boolean);

    const expected = Buffer.concat(pieces).toString("latin1").split("\n");
    const tooLong = expected.findIndex((line) => line.length > maxBytes);
    expect(accepted).toBe(tooLong === -1);
    expect(lines.map((line) => line.toString("latin1"))).toEqual(expected.slice(0, tooLong));
  });
});

test("any bytes are either a message or garbage", async () => {
  const mutated = fc.array(fc.tuple(fc.nat(70), fc.nat(255)), { maxLength: 3 }).map((changes) => {
    const frame = call({ args: { a: [1] } });
    for (const [index, byte] of changes) frame[index] = byte;
    return frame;
  });
  const retyped = fc
    .dictionary(fc.constantFrom("t", "id", "handle", "op", "lend", "__proto__"), fc.jsonValue())
    .map(call);
  const seen = new Set();
  await fuzz(
    fc.oneof(
      mutated,
      retyped,
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    ),
    (frame) => {
      let message = null;
      try {
        message = decodeFrame(frame);
      } catch (error) {
        expect(error).toBeInstanceOf(Garbage);
      }
      seen.add(message !== null);
      if (message)
        expect(message).toMatchObject({ t: "call", id: expect.any(Number), op: expect.any(String) });
    },
  );
  expect(seen.size).toBe(2);
});

test("text arrives well formed, and otherwise unchanged", async () => {
  const text = fc.string({ unit: fc.constantFrom("\ud83d", "\ude00", "\\", "ud83d", "a", '"', "\n") });
  const escapeAll = (json) =>
    json.replace(/[\ud800-\udfff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).toUpperCase()}`);
  await fuzz(text, (args) => {
    for (const frame of [call({ args }), Buffer.from(escapeAll(call({ args }).toString()))]) {
      expect(decodeFrame(frame).args).toBe(args.toWellFormed());
    }
  });
});

test("a frame may nest 64 levels, and no more", () => {
  const nested = (levels) =>
    Buffer.from(
      call({ args: 0 })
        .toString()
        .replace(":0", `:${"[".repeat(levels)}${"]".repeat(levels)}`),
    );
  expect(decodeFrame(nested(63)).t).toBe("call");
  expect(() => decodeFrame(nested(64))).toThrow(/nests more than 64/);
  expect(() => decodeFrame(nested(1_000_000))).toThrow(/nests more than 64/);
});

test("a frame cannot say who sent it, or that its sender has room", () => {
  expect(() => decodeFrame(call({ caller: "agent" }))).toThrow(Garbage);
  expect(() => decodeFrame(call({ congestion: "" }))).toThrow(Garbage);
});

test("a fault in the kernel is not blamed on the frame's sender", () => {
  function begin() {
    throw new Error("a fault");
  }
  const receive = createReceiver({ expel() {} }, { begin }, () => {});
  expect(() => receive({}, call())).toThrow("a fault");
});

test.each(["", "x"])(
  "a long value crosses the kernel with every character whole, after %j",
  async (start) => {
    const text = start + "𝔸".repeat(20_000);
    const outbox = createOutbox();
    outbox.send(text);
    outbox.close();
    const crossed = (await Array.fromAsync(outbox.pieces())).map(
      (data) => decodeFrame(Buffer.from(JSON.stringify({ t: "chunk", id: 1, data }))).data,
    );
    const [value] = await Array.fromAsync(valuesIn(crossed));
    expect(value === text).toBe(true);
  },
);
