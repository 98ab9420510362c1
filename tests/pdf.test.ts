import { deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { lines, pdfOf, stream } from "./support/pdf.ts";
import { succeed } from "./support/project.ts";
import { having } from "./support/tools.ts";
import { grant, redirect, site, typed } from "./support/web.ts";

async function reader({ handles, args }) {
  const outcomes = {};
  for (const [label, [target, given = {}, loans = ["files"]]] of Object.entries(args)) {
    const lend = Object.fromEntries(loans.map((name) => [name, handles[name]]));
    outcomes[label] = await handles.pdf
      .call("read", target, given, { lend })
      .catch(({ code, message }) => ({ code, message }));
  }
  return outcomes;
}

const read = (files, args, { settings, grants } = {}) =>
  succeed({
    main: reader,
    args,
    services: { pdf: { use: "pdf", ...settings }, web: { use: "web" } },
    files: Object.fromEntries(Object.entries(files).map(([name, bytes]) => [`data/${name}`, bytes])),
    grants: {
      pdf: { service: "pdf", ops: ["read"] },
      files: { service: "fs", ops: ["read"], except: ["secret.pdf"] },
      ...grants,
    },
  });
const each = (files) => Object.fromEntries(Object.keys(files).map((name) => [name, [name]]));
const fault = (code, words) => ({ code, message: having(words) });

const info = "/Title <FEFF00C9007400E9> /Author (Ada) /CreationDate (D:20240229120000Z)";
const paper = pdfOf([lines("One", "and more"), lines("Two"), "", lines("Four")], { info });

test("a PDF gives its metadata and the pages that are asked for, from a sandbox that is lent nothing", async () => {
  const { value, find } = await read(
    { "a.pdf": paper, "secret.pdf": paper },
    {
      all: ["a.pdf"],
      some: ["a.pdf", { pages: "4-9, 2" }],
      past: ["a.pdf", { pages: "5" }],
      backwards: ["a.pdf", { pages: "3-2" }],
      nonsense: ["a.pdf", { pages: "0" }],
      secret: ["secret.pdf"],
      missing: ["b.pdf"],
      unlent: ["a.pdf", {}, []],
    },
  );
  expect(value.all).toEqual({
    pageCount: 4,
    metadata: { title: "Été", author: "Ada", created: "2024-02-29" },
    pages: ["One\nand more", "Two", "", "Four"].map((text, index) => ({ page: index + 1, text })),
  });
  expect(value).toMatchObject({
    some: { pages: [{ page: 4 }, { page: 2 }] },
    past: fault("invalid", "a.pdf has no page 5: its last is 4"),
    backwards: fault("invalid", "lower number first"),
    nonsense: fault("invalid", "write pages as"),
    secret: { code: "denied" },
    missing: { code: "not_found" },
    unlent: fault("invalid", "lend either"),
  });
  const commands = find("call", { op: "exec" });
  expect(commands.map(({ target }) => target)).toEqual(Array(4).fill("/nucleus/parsers/pdf.cjs"));
  expect(commands.flatMap(({ lent = [] }) => lent)).toEqual([]);
});

test("a long text comes in parts that add up to the whole, even within a page and from a large file", async () => {
  const rows = Array.from({ length: 10 }, (_, index) => `Row ${index} of the page`);
  const objects = [stream("x".repeat(5 << 20))];
  const { value } = await read(
    { "a.pdf": pdfOf([lines(...rows), lines(...rows), lines("End")], { objects }) },
    {
      pages: ["a.pdf", { maxChars: 300 }],
      start: ["a.pdf", { maxChars: 140, pages: "2,3" }],
      rest: ["a.pdf", { pages: "2,3", offset: 100 }],
    },
  );
  expect(value.pages).toMatchObject({ pages: [{ page: 1 }], next: { pages: "2-3" } });
  expect(value.start.next).toEqual({ pages: "2,3", offset: 100 });
  expect(value.start.pages[0].text + value.rest.pages[0].text).toBe(rows.join("\n"));
  expect(value.rest.pages[1].text).toBe("End");
});

test("exponents and indices are marked, so that ten squared is not 102", async () => {
  const small = (rise, text) => `/F 7 Tf ${rise} Ts (${text}) Tj /F 10 Tf 0 Ts`;
  const page = `BT /F 10 Tf 50 700 Td (10) Tj ${small(4, "2")} ( + x) Tj ${small(-2, "ij")} ( = 0) Tj 0 -12 Td /F 7 Tf (Small print) Tj ET`;
  const { value } = await read({ "a.pdf": pdfOf([page]) }, { a: ["a.pdf"] });
  expect(value.a.pages[0].text).toBe("10^2 + x_{ij} = 0\nSmall print");
});

test("TeX's large symbols are named though their font has no map, and other unknown glyphs are warned of", async () => {
  const font = `<< /Type /Font /Subtype /Type1 /BaseFont /CMEX10 /FontDescriptor << /FontName /CMEX10 /Flags 4 /Ascent 40 /Descent -600 >>
    /FirstChar 88 /LastChar 90 /Widths [999 999 999] /Encoding << /Differences [88 /summationdisplay /productdisplay /integraldisplay] >> >>`;
  const unnamed =
    "<< /Type /Font /Subtype /Type1 /BaseFont /Own /Encoding << /Differences [20 /unnamed] >> >>";
  const files = {
    large: pdfOf([lines("XYZ")], { font }),
    plain: pdfOf([lines("XYZ")]),
    unknown: pdfOf([lines("a\x14b")], { font: unnamed }),
  };
  const { value } = await read(files, each(files));
  expect([value.large.pages[0].text, value.plain.pages[0].text]).toEqual(["∑∏∫", "XYZ"]);
  expect(value.unknown).toMatchObject({ pages: [{ text: "a\ufffdb" }], warning: having("may be wrong") });
});

test("a scanned, encrypted or broken file gets a message that names the cause", async () => {
  const image =
    "/Type /XObject /Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8";
  const lock = (filter) => ({
    objects: [`<< /Filter /${filter} /V 1 /R 2 /P -4 /O <${"ab".repeat(32)}> /U <${"cd".repeat(32)}> >>`],
    trailer: "/Encrypt 5 0 R /ID [<00> <00>]",
  });
  const japanese = `<< /Type /Font /Subtype /Type0 /BaseFont /Ryumin /Encoding /90ms-RKSJ-H /DescendantFonts [<< /Type /Font
    /Subtype /CIDFontType0 /BaseFont /Ryumin /CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >>
    /FontDescriptor << /FontName /Ryumin /Flags 4 >> >>] >>`;
  const rotten = { object: stream("not deflated", "/Filter /FlateDecode") };
  const files = {
    scanned: pdfOf(["612 0 0 792 0 0 cm /I Do"], {
      objects: [stream("x", image)],
      resources: "/XObject << /I 5 0 R >>",
    }),
    blank: pdfOf([""]),
    locked: pdfOf([lines("Hidden")], lock("Standard")),
    drm: pdfOf([lines("Hidden")], lock("EBX_HANDLER")),
    short: paper.subarray(0, 300),
    junk: "%PDF-1.4\nNothing of the kind.\n%%EOF",
    rotten: pdfOf([rotten]),
    partly: pdfOf([lines("Sound"), rotten]),
    japanese: pdfOf(["BT /F 10 Tf 50 700 Td <93fa967b> Tj ET"], { font: japanese }),
    login: "<!DOCTYPE html><title>Log in</title>",
    packed: gzipSync(paper),
    text: "Words.",
    empty: "",
  };
  const { value } = await read(files, each(files));
  const causes = {
    ...{ scanned: "probably scanned", blank: "are blank", locked: "needs a password", drm: "is encrypted" },
    ...{ short: "cut short", junk: "is damaged", rotten: "is damaged", japanese: "character map" },
    ...{ login: "is a web page", packed: "gzip", text: "is not a PDF", empty: "is empty" },
  };
  for (const [name, words] of Object.entries(causes))
    expect.soft(value[name], name).toEqual(fault("invalid", words));
  expect(value.partly).toMatchObject({
    pages: [{ text: "Sound" }, { text: "" }],
    warning: having("damaged"),
  });
});

test("a document is ended at its limits of memory, time and size, and the service goes on", async () => {
  const swollen = deflateSync(Buffer.alloc(300 << 20, " "), { level: 1 }).toString("latin1");
  const bomb = pdfOf([{ object: stream(swollen, "/Filter /FlateDecode") }]);
  const files = { bomb, large: Buffer.concat([bomb, Buffer.from("\n")]), paper };
  const { value } = await read(files, each(files), {
    settings: { parseMemoryMb: 128, maxBytes: bomb.length },
  });
  expect(value).toMatchObject({
    bomb: fault("limit", "more than 128 MiB"),
    large: fault("limit", "maxBytes"),
    paper: { pageCount: 4 },
  });
  const hurried = await read({ paper }, each({ paper }), { settings: { parseTimeoutMs: 1 } });
  expect(hurried.value.paper).toEqual(fault("limit", "parseTimeoutMs"));
});

test("a URL is read through the lent web handle, and no further than it reaches", async () => {
  const other = await site({ "*": typed("application/pdf", paper) });
  const server = await site({
    "/a": redirect("/a.pdf"),
    "/a.pdf": typed("application/pdf", paper),
    "/large": typed("application/pdf", Buffer.concat([paper, Buffer.alloc(300_000)])),
    "/away": redirect(other.url),
  });
  const at = (url) => [url, { pages: "2" }, ["web"]];
  const { value } = await read(
    {},
    {
      ...{
        found: at(`${server.url}/a?v=1#page=2`),
        gone: at(`${server.url}/b`),
        large: at(`${server.url}/large`),
      },
      ...{ away: at(`${server.url}/away`), other: at(other.url) },
    },
    { grants: { web: grant([server.host]) }, settings: { maxBytes: 200_000 } },
  );
  expect(value).toMatchObject({
    found: { pages: [{ text: "Two" }] },
    gone: fault("not_found", "status 404"),
    large: fault("limit", "maxBytes"),
    away: { code: "denied" },
    other: { code: "denied" },
  });
  expect(server.paths()[0]).toBe("/a?v=1");
  expect(other.sockets.size).toBe(0);
});
