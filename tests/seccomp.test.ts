/** Reads the filter as Linux would, so that each rule is tried, for both architectures, with no call being made. */
import { describe, expect, test } from "vitest";
import { buildSeccompFilter } from "../kernel/sandbox/seccomp.ts";

const verdicts = {
  2147418112: "allow",
  2147483648: "kill",
  327681: "EPERM",
  327718: "ENOSYS",
  327777: "EAFNOSUPPORT",
};

function judge(filter, architecture, number, args = []) {
  const words = [number, architecture, 0, 0, ...[0, 1, 2, 3, 4, 5].flatMap((index) => [args[index] ?? 0, 0])];
  for (let at = 0, value = 0; ; at += 8) {
    const [code, operand] = [filter.readUInt16LE(at), filter.readUInt32LE(at + 4)];
    if (code === 0x06) return verdicts[operand];
    if (code === 0x20) value = words[operand / 4];
    else if (code === 0x54) value &= operand;
    else
      at +=
        8 * filter[at + ({ 21: value === operand, 53: value >= operand, 69: value & operand }[code] ? 2 : 3)];
  }
}

const span = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

/** The numbers are those of Linux's `unistd_64.h`, and of its generic `unistd.h` for arm64. */
const architectures = {
  x64: {
    audit: 0xc000003e,
    refused: [
      101,
      103,
      154,
      155,
      161,
      163,
      ...span(165, 169),
      175,
      176,
      179,
      246,
      248,
      249,
      250,
      272,
      298,
      304,
      308,
      310,
      311,
      313,
      320,
      321,
      323,
    ],
    modeAt: { 2: 2, 85: 1, 90: 1, 91: 1, 133: 1, 257: 3, 259: 2, 268: 2, 452: 2 },
    ...{ clone: 56, ioctl: 16, socket: 41, socketpair: 53 },
  },
  arm64: {
    audit: 0xc00000b7,
    refused: [
      39, 40, 41, 51, 60, 89, 97, 104, 105, 106, 116, 117, 142, 217, 218, 219, 224, 225, 241, 265, 268, 270,
      271, 273, 280, 282, 294,
    ],
    modeAt: { 33: 2, 52: 1, 53: 2, 56: 3, 452: 2 },
    ...{ clone: 220, ioctl: 29, socket: 198, socketpair: 199 },
  },
};

describe.each(Object.entries(architectures))(
  "the filter for %s",
  (name, { audit, refused, modeAt, ...calls }) => {
    const on = (number, args, unixSockets = true) =>
      judge(buildSeccompFilter(name, unixSockets), audit, number, args);

    test("refuses these calls whatever their arguments, and no others", () => {
      const filter = buildSeccompFilter(name, true);
      const given = (verdict) =>
        span(0, 511).filter((number) => judge(filter, audit, number, [1, 1]) === verdict);
      expect(given("EPERM")).toEqual([...refused, ...span(428, 433), 438, 442]);
      expect(given("ENOSYS")).toEqual([425, 435, 437]);
      expect([judge(filter, 0x40000003, 0), judge(filter, audit, 0x40000000)]).toEqual(["kill", "ENOSYS"]);
    });

    test("refuses setuid and setgid bits in each call that takes a mode", () => {
      for (const [number, index] of Object.entries(modeAt)) {
        const given = [0o1777, 0o2000, 0o4000].map((mode) => on(Number(number), { [index]: mode }));
        expect(given).toEqual(["allow", "EPERM", "EPERM"]);
      }
    });

    test("looks for a mode in no other call", () => {
      const filter = buildSeccompFilter(name, true);
      const given = (number, mode) => judge(filter, audit, number, Array(6).fill(mode));
      const differing = span(0, 511).filter((number) => given(number, 0o4001) !== given(number, 1));
      expect(differing).toEqual([...Object.keys(modeAt).map(Number), calls.socket].sort((a, b) => a - b));
    });

    test("refuses new namespaces, terminal injection and sockets that could reach the host", () => {
      const bits = span(0, 30).filter((bit) => on(calls.clone, [2 ** bit]) !== "allow");
      expect(bits).toEqual([17, 25, 26, 27, 28, 29, 30]);
      expect([0x5412, 0x541c, 0x5413].map((request) => on(calls.ioctl, [0, request]))).toEqual([
        "EPERM",
        "EPERM",
        "allow",
      ]);
      const families = (unixSockets) =>
        span(0, 45).filter((family) => on(calls.socket, [family], unixSockets) === "allow");
      expect([families(true), families(false)]).toEqual([
        [1, 2, 10, 16],
        [2, 10, 16],
      ]);
      expect(span(0, 10).filter((type) => on(calls.socketpair, [1, type | 0o2000000]) === "allow")).toEqual([
        1, 5,
      ]);
    });
  },
);

test("there is no filter for another architecture", () => {
  expect(() => buildSeccompFilter("riscv64", true)).toThrow("no seccomp filter for riscv64");
});
