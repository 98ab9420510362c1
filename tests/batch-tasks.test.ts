/** The tasks file, and the workspaces that it names. */
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { batchProject, jsonl, task } from "./support/batch.ts";
import { call, commitAll, git, resultsIn } from "./support/chat.ts";
import { writeFiles } from "./support/project.ts";

test("each fault is given with its line, and nothing runs", async () => {
  const batch = await batchProject([]);
  const lines = [
    task("good"),
    task("good"),
    task("a", { chek: "true" }),
    task("b", { workspace: "nowhere" }),
    task("c", { prompt: " " }),
    task("d", { workspace: { repo: "ws", commit: "--upload-pack=x" } }),
    task("e", { workspace: { repo: "ext::sh -c x", commit: "HEAD" } }),
  ];
  writeFiles(batch.project, { "tasks.jsonl": `${jsonl(lines)}\n{"id":\n` });
  const message = await batch.refused();
  for (const fault of [
    /:2:.*line 1 has this id too/,
    /:3:.*chek.*check/,
    /:4:.*there is no folder/,
    /:5:.*prompt/,
    /:6:.*a hash, a tag or a branch/,
    /:7:.*write a path, or/,
    /:9:/,
  ])
    expect(message).toMatch(fault);
  expect([batch.bodies(), existsSync(batch.out)]).toEqual([[], false]);
});

test.each([
  ["JSON", JSON.stringify([task("t")], null, 2), "not JSON Lines"],
  ["UTF-16", Buffer.from(`\ufeff${jsonl([task("t")])}`, "utf16le"), "Save it as UTF-8"],
  ["empty", "\n", "holds no tasks"],
])("a file that is %s is refused with the cause", async (_, content, cause) => {
  const batch = await batchProject([]);
  writeFiles(batch.project, { "tasks.jsonl": content });
  expect(await batch.refused()).toContain(cause);
});

test("a BOM, CRLF, blank lines, a numeric id and an id that looks like a path are all taken", async () => {
  const batch = await batchProject([], { files: { "мой код/a.txt": "свой\n" } });
  const tasks = [task(7, { prompt: "cat a.txt", workspace: "мой код", check: null }), task("../../x")];
  writeFiles(batch.project, { "tasks.jsonl": `\ufeff${jsonl(tasks).replaceAll("\n", "\r\n\r\n")}` });
  const { by } = await batch.run(["--keep"]);
  expect(by[7].answer).toContain("свой");
  expect(by["../../x"].copy).toMatch(/\/tasks\.out\/copies\/[\w-]+$/);
});

test("a repository's copy is at the commit, and has nothing that came later", async () => {
  const batch = await batchProject([]);
  const source = join(batch.project, "ws");
  commitAll(source);
  const first = git(source, "rev-parse", "HEAD").trim();
  writeFiles(source, { "a.txt": "THE FIX\n" });
  commitAll(source, "Later");
  const prompt =
    "cat a.txt; git log --all --format=%s; git remote; git cat-file --batch-all-objects --batch | grep -ac FIX";
  batch.setTasks([
    task("t", { prompt, workspace: { repo: "ws", commit: first.slice(0, 10) } }),
    task("unknown", { workspace: { repo: "ws", commit: "no-such-branch" } }),
  ]);
  expect((await batch.run()).by).toMatchObject({
    t: { commit: first, answer: "one\nFirst\n0\n[Exit status 1.]" },
    unknown: { status: "error", error: expect.stringContaining("does not give the commit no-such-branch") },
  });
});

test("a workspace brings no settings, no file behind a link, and no sight of the tasks or their checks", async () => {
  const batch = await batchProject([], { outside: { secret: "SECRET" } });
  const secret = join(batch.folder, "secret");
  writeFiles(batch.project, { "ws/.nucleus/settings.json": { grants: { read: [secret] } } });
  symlinkSync(secret, join(batch.project, "ws/link"));
  batch.setTasks([
    task("own", { prompt: `cat link ${secret}` }),
    task("all", { prompt: "ls -A", workspace: ".", check: "true" }),
  ]);
  const { by } = await batch.run();
  expect(by.own.answer.match(/No such file/g)).toHaveLength(2);
  expect(by.all.answer).toBe("ws\n[Exit status 0.]");
});

test("a tasks file that is committed in its workspace gets a warning, and the git tool does not show it", async () => {
  const script = [call("git", { command: "show" }), "Done."];
  const batch = await batchProject([task("t", { workspace: ".", check: "true HIDDEN" })], { script });
  commitAll(batch.project);
  expect((await batch.run()).stderr).toContain("a command can read its checks");
  expect(resultsIn(batch.bodies()[1])).toEqual([expect.stringMatching(/^(?!.*HIDDEN).*\+one/s)]);
});
