/** `run_code`: a model's TypeScript, in an isolate with its agent's handles. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { launch, repository } from "./support/project.ts";
import { failure, having, tryTools } from "./support/tools.ts";

const code = (text, more) => ["run_code", { code: text, ...more }];
const count = `const { lines } = await tools.glob({ pattern: "*.txt" });
const files: { text: string }[] = await Promise.all(lines.map((path) => tools.read_file({ path })));
console.log("files:", files.length);
return { long: files.filter(({ text }) => text.length > 7).length };`;
const files = Object.fromEntries(Array.from({ length: 150 }, (_, at) => [`${at}.txt`, `INNER${at}`]));

test("each inner call is on the isolate's record, and only what is printed or returned reaches the model", async () => {
  const { said, find, bodies } = await tryTools({ count: code(count) }, { files });
  expect(said.count).toBe('files: 150\n{"long":50}');
  expect(JSON.stringify(bodies())).not.toContain("INNER");
  expect(find("start", { process: "chat/agent/code" })).toMatchObject([{ isolation: "isolate" }]);
  expect(find("call", { process: "chat/agent/code", op: "read" })).toHaveLength(150);
});

test("the SDK that the model is shown compiles, and catches a wrong argument", async () => {
  const { bodies, folder } = await tryTools({ nothing: code("return") });
  const { description } = bodies()[0].tools.find(({ function: { name } }) => name === "run_code").function;
  const [, sdk] = /```ts\n(.*)```/s.exec(description);
  const wrong = "// @ts-expect-error\nawait tools.read_file({ path: 1 });";
  writeFileSync(join(folder, "use.ts"), `${sdk}\nexport async function main() {\n${wrong}\n${count}}`);
  const compiler = join(repository, "node_modules/.bin/tsc");
  const { status, stdout } = await launch(compiler, ["--strict", "--noEmit", "use.ts"], { cwd: folder })
    .ended;
  expect([status, stdout]).toEqual([0, ""]);
});

test("code has its agent's files, shell and memory, and no more", async () => {
  const { said, find, read } = await tryTools(
    {
      write: code('await tools.write_file({ path: "a/b", content: "made" })'),
      shell: code('return (await tools.exec({ command: "cat a/b .env" })).stdout'),
      hidden: code('console.log("before"); await tools.read_file({ path: ".env" })'),
      caught: code(
        'try { await tools.read_file({ path: "../secret" }) } catch (error) { return error.code }',
      ),
      node: code('return require("node:fs")'),
      network: code("return typeof fetch + typeof process + typeof tools.spawn"),
      loaded: code('return import("node:fs")'),
    },
    { files: { ".env": "SECRET" }, outside: { secret: "SECRET" } },
  );
  expect(said).toEqual({
    write: "(It printed and returned nothing.)",
    shell: "made",
    hidden: expect.stringMatching(/^before\nError \(denied\).*"read \.env"/s),
    caught: "denied",
    node: having("This is not Node"),
    network: "undefined".repeat(3),
    loaded: having("This is not Node"),
  });
  expect(read("a/b")).toBe("made");
  const [{ grants }] = find("start", { process: "chat/agent/code" });
  expect([...new Set(grants.map(({ service }) => service))].sort()).toEqual([
    "files",
    "memory",
    "pdf",
    "search",
    "shell",
  ]);
});

test("code that cannot be read, never ends or fills its memory gives an error, and the agent goes on", async () => {
  const { said } = await tryTools({
    broken: code("const a = 1;\nconst = 2;"),
    imports: code('import fs from "node:fs";'),
    waits: code('console.log("begun"); await new Promise(() => {})', { timeout: 0.3 }),
    spins: code("for (const end = Date.now() + 30_000; Date.now() < end; );", { timeout: 0.3 }),
    grows: code("const all = []; for (let i = 0; i < 150; i++) all.push(new Array(1e6).fill(i + 0.5));"),
    floods: code('for (let i = 0; i < 200_000; i++) console.log("line", i)'),
    ownMain: code("enum E { A = 4 }\nasync function main() { return E.A; }\nmain();"),
  });
  expect(said).toEqual({
    broken: failure("invalid", "at line 2"),
    imports: failure("invalid", "leave out import"),
    waits: expect.stringMatching(/^begun\nError \(timeout\)/),
    spins: failure("timeout"),
    grows: having("memory"),
    floods: expect.stringMatching(/^line 0\n.*left out.*line 199999$/s),
    ownMain: "4",
  });
});
