import { posix } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { covers, namesOneHost, normalisePattern, normaliseTarget } from "../sdk/targets/index.ts";
import { contains } from "../sdk/targets/path.ts";

const fuzz = (...args) =>
  fc.assert(fc.property(...args), { seed: Number(process.env.SEED ?? 1), numRuns: 5000 });
const joined = (...pieces) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 10 }).map((parts) => parts.join(""));

function attempt(normalise, kind, raw) {
  try {
    return { text: normalise(kind, raw) };
  } catch (error) {
    expect(["invalid", "denied"]).toContain(error.code);
    return { code: error.code };
  }
}

describe("a path", () => {
  const paths = fc.oneof(
    joined("a", "b", "/", "/", ".", "..", "\\", " ", "é", "%2e"),
    fc.string({ unit: "binary" }),
  );

  test("is normalised as POSIX would, or refused if it leaves the root", async () => {
    await fuzz(paths, (raw) => {
      const expected = posix.normalize(raw).replace(/\/$/, "");
      const result = attempt(normaliseTarget, "path", raw);
      if (raw === "" || raw.includes("\0")) expect(result.code).toBe("invalid");
      else if (raw.startsWith("/") || /^\.\.(\/|$)/.test(expected)) expect(result.code).toBe("denied");
      else expect(result.text).toBe(expected);
    });
  });

  test("covers exactly what lies below it", async () => {
    const clean = fc
      .array(fc.constantFrom("a", "ab", "a.b"), { maxLength: 3 })
      .map((parts) => parts.join("/") || ".");
    await fuzz(
      clean,
      clean,
      (outer, inner) => covers("path", outer, inner) === !posix.relative(outer, inner).startsWith(".."),
    );
  });
});

describe("a URL", () => {
  test.each([
    ["HTTPS://Example.ORG.:443/a/../%62", "https://example.org/b"],
    ["http://0x7f.1:8080", "http://127.0.0.1:8080/"],
    ["https://bücher.example/%c3%a9", "https://xn--bcher-kva.example/%C3%A9"],
    ["https://example.org@other.example/", undefined],
    ["https://example.org/a?b", undefined],
    ["https://example.org/a/..%2fb", undefined],
    ["https://example.org/a/..;/b", undefined],
    ["https://*.example.org/", undefined],
    ["file:///etc/passwd", undefined],
    ["ftp://example.org/", undefined],
    ["https://:password@example.org/", undefined],
    ["example.org", undefined],
  ])("%s becomes %s", (raw, text) => {
    expect(attempt(normaliseTarget, "url", raw).text).toBe(text);
  });

  test.each([
    ["example.org", "http://example.org/a", true],
    ["example.org", "https://example.org:8443/", false],
    ["example.org", "https://example.org.other.example/", false],
    ["example.org:443", "https://example.org/", true],
    ["example.org:443", "http://example.org/", false],
    ["https://example.org/docs/", "https://example.org/docs", true],
    ["https://example.org/docs", "https://example.org/docs-old", false],
    ["https://example.org", "http://example.org/", false],
    ["https://example.org", "example.org", false],
    ["*.example.org", "https://a.b.example.org/", true],
    ["*.example.org", "*.b.example.org", true],
    ["*.example.org", "https://example.org/", false],
    ["*.example.org", "https://badexample.org/", false],
    ["example.org", "*.example.org", false],
    ["example.org", "https://a.example.org/", false],
    ["example.org:80", "https://example.org/", false],
    ["example.org:80", "https://example.org:80/", true],
    [".", "https://example.org/", true],
    ["[::1]:8080", "http://[0:0::1]:8080/a", true],
  ])("scope of %s covering %s is %s", (outer, inner, expected) => {
    expect(covers("url", normalisePattern("url", outer), normalisePattern("url", inner))).toBe(expected);
  });

  const tails = joined(
    "a",
    "/",
    ".",
    "..",
    "%2e",
    "%2F",
    "%41",
    "%25",
    "%",
    "\\",
    "@",
    ":",
    "80",
    "\t",
    "é",
    ";",
    "*",
    " ",
    "|",
    "%7c",
  );
  const urls = fc
    .tuple(fc.constantFrom("https://", "http://a.b/", "https://a.", "https:", "*.a", ""), tails)
    .map((parts) => parts.join(""));

  test("has one spelling, which a client reads as the kernel did", async () => {
    await fuzz(urls, (raw) => {
      const { text } = attempt(normaliseTarget, "url", raw);
      if (text === undefined) return;
      expect(normaliseTarget("url", text)).toBe(text);
      expect(new URL(text).href).toBe(text);
      expect(covers("url", normalisePattern("url", text), text)).toBe(true);
    });
  });

  test("pattern has one spelling too", async () => {
    await fuzz(urls, (raw) => {
      const { text } = attempt(normalisePattern, "url", raw);
      if (text !== undefined) expect(normalisePattern("url", text)).toBe(text);
    });
  });
});

test("a name covers only itself", () => {
  expect(["a", "a/b", "ab", "."].map((inner) => covers("name", "a", inner))).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

test("a URL pattern has the bounds of any target", () => {
  const codes = [4096, 4097].map((n) => attempt(normalisePattern, "url", "a.test/".padEnd(n, "x")).code);
  expect(codes).toEqual([undefined, "invalid"]);
});

test("a path is not compared as a URL is", () => {
  expect([covers("path", "*.a", "b.a"), covers("path", "https://a", "https://a:443")]).toEqual([
    false,
    false,
  ]);
});

test("only an entry with one host can name a private address", () => {
  const entries = ["a.test", "http://a.test", ".", "*.a.test", "http://*.a.test"];
  expect(entries.filter(namesOneHost)).toEqual(["a.test", "http://a.test"]);
});

test("a folder contains itself and what lies below it", () => {
  expect(["/", "/a", "/a/b", "/a/bc", "/b"].filter((folder) => contains(folder, "/a/b"))).toEqual([
    "/",
    "/a",
    "/a/b",
  ]);
});
