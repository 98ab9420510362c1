/** `nucleus chat` under a real terminal. */
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "./support/chat.ts";
import { eventually, writeFiles } from "./support/project.ts";
import { atTerminal } from "./support/terminal.ts";

const exec = (command) => call("exec", { command });

test("a message can have several lines, by backslash, Alt-Enter or paste, and usage follows each answer", async () => {
  const chat = await atTerminal(Array(3).fill({ text: "Fine.", usage: { input: 1200, output: 3 } }));
  await chat.enter("a\\\rb", "Fine.\ntokens: 1,200 in, 3 out, over 1 request");
  await chat.enter("c\x1b\rd");
  await chat.enter("\x1b[200~e \\\r/exit\r\x1b[201~f");
  const prompts = chat.bodies()[2].messages.filter(({ role }) => role === "user");
  expect(prompts.map(({ content }) => content)).toEqual(["a\nb", "c\nd", "e \\\n/exit\nf"]);
  await chat.enter("/dif", 'Did you mean "diff"');
  await chat.exit("/exit\r");
});

test("a reply streams, and Ctrl-C stops the turn and keeps the conversation", async () => {
  const chat = await atTerminal([
    { text: "Half \x1b]0;title\x07", hang: true },
    exec("touch began; sleep 60"),
    "Here.",
  ]);
  await chat.enter("One.", "Half \\u{1b}]0;title\\u{7}");
  await chat.press("\x03", "The conversation is kept.");
  await chat.enter("Two.", "• exec");
  await eventually(() => expect(existsSync(join(chat.project, "began"))).toBe(true));
  expect(await chat.enter("/status", "records")).toMatch(/running +exec touch began; sleep 60 \(chat\/agent/);
  await chat.press("\x03", "The conversation is kept.");
  await chat.enter("Three.", "Here.");
  expect(JSON.stringify(chat.bodies()[2].messages)).toMatch(/One\..*Half.*Two\..*stopped this call.*Three\./);
  await chat.until("tokens: ");
  await chat.press("\x03", "again to exit");
  await chat.exit("\x03");
});

test("an approval shows the diff or the whole command, is used once, and lets /status answer meanwhile", async () => {
  const edit = call("edit_file", { path: "a", old_string: "two", new_string: "2\x1b[8m" });
  const command = `echo hi\r\u202e${" ".repeat(3000)}; touch m`;
  const chat = await atTerminal([edit, exec("echo hi"), exec("echo hi"), exec(command), "Done."], {
    files: { a: "one\ntwo\nthree\n" },
    settings: { ask: { files: ["edit"] } },
  });
  expect(await chat.enter("Go.", "[y/N] ")).toContain("   one\n  -two\n  +2\\u{1b}[8m\n   three\n");
  await chat.enter("/status", "records");
  expect(chat.read("a")).toContain("two");
  await chat.enter("y", "• exec");
  await chat.until("[y/N] ");
  await chat.enter("y", "• exec");
  await chat.until("[y/N] ");
  await chat.enter("n", "• exec");
  expect(await chat.until("[y/N] ")).toMatch(/arguments: .*echo hi\\r\\u\{202e\}\\\{3000 spaces\}; touch m/);
  await chat.enter("");
  expect(chat.results().map((text) => text.slice(0, 16))).toEqual([
    "Edited.",
    "hi\n[Exit status ",
    "Error (rejected)",
    "Error (rejected)",
  ]);
  const approvals = (await chat.exit()).filter(
    ({ type, by }) => type === "approval" && by?.endsWith("at the terminal"),
  );
  expect(approvals).toHaveLength(4);
});

test("a y that was typed before the question approves nothing", async () => {
  const asked = Promise.withResolvers();
  const chat = await atTerminal(
    async (_, index) => (index === 0 ? asked.promise.then(() => exec("touch m")) : "Done."),
    { settings: { ask: { shell: ["run"] } } },
  );
  await chat.press("Go.\ry", "> y");
  asked.resolve();
  await chat.until("[y/N] ");
  await chat.enter("");
  expect(chat.results()).toEqual([expect.stringContaining("Error (rejected)")]);
  await chat.exit("\x03\x04");
});

test("one task at a terminal asks too", async () => {
  const chat = await atTerminal(
    [call("write_file", { path: "a", content: "new\n" }), "Done."],
    { files: { a: "old\n" }, settings: { ask: { files: ["changes"] } } },
    ["-p", "Go."],
  );
  expect(await chat.until("[y/N] ")).toContain("  -old\n  +new\n");
  await chat.exit("y\r");
  expect([chat.read("a"), chat.output.stdout.split("Done.").length]).toEqual(["new\n", 2]);
});

test("a refusal names the missing grant, and /grant and /revoke are on the record and end with the run", async () => {
  const both = {
    calls: [...call("read_file", { path: "../notes/a" }).calls, ...exec("cat ../notes/a").calls],
  };
  const chat = await atTerminal((_, index) => (index % 2 ? "Done." : both), {
    outside: { "notes/a": "noted\n" },
  });
  const refused = [expect.stringMatching(/^Error/), expect.stringContaining("No such file")];
  const outcome = async () => {
    await chat.enter("Read it.");
    return chat.results().slice(-2);
  };
  expect(await chat.enter("Read it.")).toContain(`/grant read ${chat.folder}/notes/a`);
  await chat.enter("/grant read ../state/nucleus", "cannot be granted");
  await chat.enter("/grant read ../notes", "granted read-1");
  expect(await outcome()).toEqual(["noted\n", expect.stringContaining("noted\n[Exit status 0.")]);
  await chat.enter("/revoke read-1", "revoked read-1");
  expect(await outcome()).toEqual(refused);
  await chat.enter("/grant read-1", "granted read-1");
  expect((await outcome())[0]).toBe("noted\n");

  const records = await chat.exit();
  expect(records.filter(({ type, process }) => type === "grant" && process === "chat/agent")).toHaveLength(2);
  expect(records).toContainEqual(
    expect.objectContaining({
      type: "revoke",
      name: "read-1",
      by: expect.stringContaining("at the terminal"),
    }),
  );
  expect((await chat.run("Read it.", ["--resume"])).results.slice(-2)).toEqual(refused);
});

test("/diff and /undo cover the last turn, shell edits too, and spare what the person has changed since", async () => {
  const chat = await atTerminal(
    [
      call("write_file", { path: "earlier", content: "stays\n" }),
      "One.",
      call("edit_file", { path: "a", old_string: "one", new_string: "1" }),
      exec("rm b; mkdir -p d/e; echo new > 'd/e/é f'; chmod +x c; echo agent > mine; ln -s ../outside l"),
      "Two.",
      "Three.",
    ],
    { files: { a: "one\r\n", b: Buffer.from([0, 255]), c: "", mine: "" }, outside: { outside: "kept" } },
  );
  await chat.enter("/undo", "no turn has ended");
  await chat.enter("First.");
  await chat.enter("Second.");
  const diff = await chat.enter("/diff", "+agent");
  expect(diff).toMatch(/-one\\r\n\+1\\r\n.*deleted file.*not text.*new mode 100755.*\+new\n/s);
  expect(diff).not.toContain("earlier");

  writeFiles(chat.project, { mine: "the person's" });
  await chat.enter("/undo", "mine stays");
  expect(readdirSync(chat.project).sort()).toEqual(["a", "b", "c", "earlier", "mine"]);
  expect([chat.read("a"), chat.read("mine"), chat.read("../outside")]).toEqual([
    "one\r\n",
    "the person's",
    "kept",
  ]);
  expect([...readFileSync(join(chat.project, "b")), statSync(join(chat.project, "c")).mode & 0o100]).toEqual([
    0, 255, 0,
  ]);
  await chat.enter("Third.");
  expect(JSON.stringify(chat.bodies().at(-1))).toContain("has undone the last turn's changes to a, b");
  await chat.exit();
});
