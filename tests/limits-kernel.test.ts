/** Each bound on what a process may send the kernel, from both sides and at its real value. */
import { describe, expect, test } from "vitest";
import { decodeFrame, Garbage } from "../kernel/frames.ts";
import { pathSchema } from "../sdk/grants.ts";
import { boot } from "./support/core.ts";

const text = (length) => "x".repeat(length);
const words = (count, word = "w") => Array.from({ length: count }, (_, index) => word + index);
const keyed = (count, value) => Object.fromEntries(words(count).map((key) => [key, value]));
const shape = (ops) => ({ targets: "name", ops });

/** Each row gives a request for a number, the last number that is allowed, and the first that is not. */
describe("a request is invalid just past its bound on", () => {
  const codeOf = (op, target, args, lend) => {
    const { root, call } = boot({ ops: words(256) });
    return call(root, 2, op, target, { args, lend }).code;
  };
  const lend = (narrowing) => codeOf("spawn", "p", {}, { a: { from: 1, ...narrowing } });
  const exec = (args) => codeOf("exec", "sh", args);
  const serve = (ops) => codeOf("serve", "s", { interface: shape(ops) });

  test.each([
    ["a name's length", (n) => codeOf("spawn", "p", { as: text(n) }), 64, 65],
    ["handles at once", (n) => codeOf("spawn", "p", {}, keyed(n, { from: 2 })), 64, 65],
    ["a grant's ops", (n) => lend({ ops: Array(n).fill("w0") }), 256, 257],
    ["a grant's scope", (n) => lend({ scope: words(n) }), 256, 257],
    ["a grant's except", (n) => lend({ except: words(n) }), 256, 257],
    ["a grant's ask", (n) => lend({ ask: Array(n).fill("read") }), 256, 257],
    ["a budget's counters", (n) => lend({ budget: keyed(n, 1) }), 16, 17],
    ["the longest lifetime", (ttlMs) => lend({ ttlMs }), 1e12, 1e12 + 1],
    ["the shortest lifetime", (ttlMs) => lend({ ttlMs }), 0, -1],
    ["the fewest hops", (delegate) => lend({ delegate }), 0, -1],
    ["a service's ops", (n) => serve(keyed(n, {})), 256, 257],
    ["an op's length", (n) => serve({ [text(n)]: {} }), 128, 129],
    ["an op's other targets", (n) => serve({ op: { otherTargets: words(n) } }), 8, 9],
    ["a command's arguments", (n) => exec({ args: Array(n).fill("") }), 16_384, 16_385],
    ["an argument's length", (n) => exec({ args: [text(n)] }), 131_071, 131_072],
    ["the least time", (timeMs) => exec({ limits: { timeMs } }), 1, 0],
    ["the most time", (timeMs) => exec({ limits: { timeMs } }), 2 ** 31 - 1, 2 ** 31],
    ["the least memory", (memoryMb) => exec({ limits: { memoryMb } }), 16, 15],
    ["the most memory", (memoryMb) => exec({ limits: { memoryMb } }), 2 ** 20, 2 ** 20 + 1],
    ["the fewest tasks", (tasks) => exec({ limits: { tasks } }), 8, 7],
    ["the most tasks", (tasks) => exec({ limits: { tasks } }), 2 ** 15, 2 ** 15 + 1],
    ["the least output", (outputBytes) => exec({ limits: { outputBytes } }), 0, -1],
    ["NUL in an argument", (end) => exec({ args: [`a${end}`] }), "0", "\0"],
    ["a variable's name", (name) => exec({ env: { [name]: "" } }), "A_1", "A;"],
    ["the keys of a command", (key) => exec({ [key]: "" }), "stdin", "stdn"],
    [
      "the keys of its output",
      (key) => exec({ stream: "text", mergeStderr: true, [key]: false }),
      "capture",
      "captur",
    ],
    ["the keys of a spawn", (key) => codeOf("spawn", "p", { [key]: {} }), "grants", "grant"],
    [
      "the keys of a serve",
      (more) => codeOf("serve", "s", { interface: shape({}), ...more }),
      {},
      { chld: "p" },
    ],
    ["the keys of its limits", (key) => exec({ limits: { [key]: 9 } }), "tasks", "task"],
    ["the keys of an op", (key) => serve({ op: { [key]: true } }), "subtree", "subtre"],
    [
      "the keys of an interface",
      (more) => codeOf("serve", "s", { interface: { ...shape({}), ...more } }),
      {},
      { a: 1 },
    ],
    [
      "a handle's name",
      (name) => codeOf("spawn", "p", {}, JSON.parse(`{"${name}":{"from":1}}`)),
      "proto",
      "__proto__",
    ],
  ])("%s", (_, attempt, allowed, refused) => {
    expect([attempt(allowed), attempt(refused)]).toEqual(["allow", "invalid"]);
  });

  test("the keys of a detach and of a page", () => {
    expect(codeOf("detach", "fs", { call: "call-1", to: "p" })).toBe("invalid");
    expect(codeOf("records", "p", { ofset: 1 })).toBe("invalid");
  });

  test("a call's id and an offset", () => {
    expect([32, 33].map((n) => codeOf("detach", "fs", { call: text(n) }))).toEqual(["not_found", "invalid"]);
    expect([0, -1].map((offset) => codeOf("records", "p", { offset }))).toEqual(["denied", "invalid"]);
  });
});

describe("a frame", () => {
  const decode = (message) => decodeFrame(Buffer.from(JSON.stringify(message)));
  const call = (more) => ({ t: "call", id: 1, handle: 1, op: "read", target: "a", ...more });
  const answer = (more) => ({ t: "answer", id: "call-1", outcome: { ok: true }, ...more });
  const failed = { ok: false, code: "failed", message: "" };

  test.each([
    ["a call's label", (id) => call({ id }), 1, 0],
    ["a deadline", (timeoutMs) => call({ timeoutMs }), 0, -1],
    ["a call's id", (n) => answer({ id: text(n) }), 32, 33],
    ["the targets reached", (n) => answer({ reached: words(n) }), 96, 97],
    ["the keys of a value", (more) => answer({ outcome: { ok: true, ...more } }), {}, { code: "failed" }],
    ["the keys of a failure", (more) => answer({ outcome: { ...failed, ...more } }), {}, { value: 1 }],
  ])("is garbage just past its bound on %s", (_, make, allowed, refused) => {
    expect(decode(make(allowed))).toEqual(make(allowed));
    expect(() => decode(make(refused))).toThrow(Garbage);
  });

  test("has long text cut, to one character more than any check allows", () => {
    expect([4096, 9999].map((n) => decode(call({ target: text(n) })).target.length)).toEqual([4096, 4097]);
  });
});

describe("a request is refused with `limit` just past its bound on", () => {
  test("scope entries asked for, times those held", () => {
    const { root, call } = boot({ scope: words(256) });
    const lend = (more) => ({ a: { from: 1, scope: words(256) }, b: { from: 1, scope: words(more) } });
    expect([0, 1].map((more) => call(root, 1, "read", "w0", { lend: lend(more) }).code)).toEqual([
      "allow",
      "limit",
    ]);
  });

  test("the paths of a command", () => {
    const { root, call } = boot();
    const lend = (more) => ({ a: { from: 1, scope: words(256), except: words(more, "e") } });
    expect([0, 1].map((more) => call(root, 2, "exec", "sh", { lend: lend(more) }).code)).toEqual([
      "allow",
      "limit",
    ]);
  });

  test("a grant's 64 KiB of lists, unless the composition's own are longer", () => {
    const long = (count) => words(count).map((word) => word.padEnd(4000, "x"));
    const lend = ({ root, call }, except) =>
      call(root, 1, "read", "a", { lend: { a: { from: 1, except } } }).code;
    const lists = { ops: ["read"], scope: ["."], except: [...long(16), ""], ask: [] };
    const room = (64 << 10) - JSON.stringify(lists).length;
    const codes = [room, room + 1].map((n) => lend(boot({ ops: ["read"] }), [...long(16), text(n)]));
    expect(codes).toEqual(["allow", "limit"]);
    expect([[], ["b"]].map((except) => lend(boot({ except: long(20) }), except))).toEqual(["allow", "limit"]);
  });
});

test("a path in a composition is not empty, and holds no NUL", () => {
  expect(["a", "", "a\0"].map((path) => pathSchema.safeParse(path).success)).toEqual([true, false, false]);
});
