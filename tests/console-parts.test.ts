import { readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { follow } from "../server/console/api.ts";
import { filesOf } from "../server/console/ui/patch.ts";
import { site } from "./support/net.ts";

const event = (id, data) => `id: ${id}\nevent: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
const status = (id, status) => event(id, { type: "status", status, attempt: 1 });

test("a stream that breaks, is refused for a while or ends early goes on from its last whole event", async () => {
  const arrived = Promise.withResolvers();
  const answers = [
    (response) => {
      response.write(`${status(1, "running")}: a comment\n\nid: 2\ndata: {"ty`);
      void arrived.promise.then(() => response.destroy());
    },
    (response) => response.end(event(2, { type: "text" })),
    (response) => response.writeHead(502).end("<h1>Bad Gateway</h1>"),
    (response) => response.end(status(3, "finished")),
    (response) => response.end(),
  ];
  const refusal = JSON.stringify({ error: { code: "not_found", message: "you have no such run." } });
  const server = await site((_request, response) =>
    answers.length > 0 ? answers.shift()(response) : response.writeHead(404).end(refusal),
  );
  const real = fetch;
  vi.stubGlobal("fetch", (path, init) => real(server.url + path, init));
  onTestFinished(() => vi.unstubAllGlobals());

  const ids = [];
  const following = {
    signal: AbortSignal.timeout(60_000),
    onEvent: (_event, id) => arrived.resolve(ids.push(id)),
  };
  expect(await follow("/runs/1/events", following)).toBe(3);
  expect(ids).toEqual([1, 2, 3]);
  expect(server.requests.map(({ headers }) => headers["last-event-id"])).toEqual([
    undefined,
    "1",
    "2",
    "2",
    "3",
  ]);
  await expect(follow("/runs/1/events", following)).rejects.toThrow("you have no such run.");
});

test("a changed line that looks like a patch's header is shown as a change, and git's quoted names are read", () => {
  const patch = String.raw`diff --git "a/\316\266 1.lean" "b/\316\266 1.lean"
index 1234567..89abcde 100644
--- "a/\316\266 1.lean"
+++ "b/\316\266 1.lean"
@@ -7,2 +7,2 @@
 kept
--- a/comment
+++ b/other
\ No newline at end of file
diff --git a/my run.sh b/my run.sh
old mode 100644
new mode 100755
`;
  const [lean, script, ...more] = filesOf(patch);
  expect([lean.name, script.name, more]).toEqual(["ζ 1.lean", "my run.sh", []]);
  expect(lean.lines.slice(1)).toEqual([
    { kind: "kept", text: " kept", before: 7, after: 7 },
    { kind: "removed", text: "--- a/comment", before: 8 },
    { kind: "added", text: "+++ b/other", after: 8 },
    { kind: "remark", text: "\\ No newline at end of file" },
  ]);
  expect(script.lines.map(({ text }) => text)).toEqual(["old mode 100644", "new mode 100755"]);
});

test("the built console has KaTeX's fonts byte for byte, and the licence of each library in it", () => {
  const fonts = readdirSync("dist/console/fonts");
  expect(fonts).toContain("KaTeX_Math-Italic.woff2");
  for (const name of fonts) {
    const original = readFileSync(`node_modules/katex/dist/fonts/${name}`);
    expect(readFileSync(`dist/console/fonts/${name}`).equals(original), name).toBe(true);
  }
  const licences = readFileSync("dist/console/licences.txt", "utf8");
  for (const name of ["preact", "katex", "marked", "fflate", "eventsource-parser"])
    expect(licences).toContain(readFileSync(`node_modules/${name}/LICENSE`, "utf8").trim());
});
