/** What a person sees at 80 columns, while waiting, and after a slip of the hand. */
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { createView } from "../cli/chat/view.ts";
import { wrapped } from "../cli/width.ts";
import { requireNewFolder } from "../runtime/new-folder.ts";
import { nucleus, temporaryFolder, writeFiles } from "./support/project.ts";

function viewAt(columns) {
  const written = [];
  const stream = Object.assign(new Writable(), { columns });
  const view = createView((text) => written.push(text), stream, { streams: true, canGrant: true });
  return { ...view, rows: () => written.join("").trimEnd().split("\n") };
}

test("a note breaks between words, a result's preview takes one row, and a pipe gets whole lines", () => {
  const note = "several words ".repeat(9).trim();
  const [narrow, piped] = [viewAt(80), viewAt(undefined)];
  for (const view of [narrow, piped]) {
    view.note(note);
    view.onEvent({ agent: "chat/agent", type: "tool_result", id: "1", text: note });
  }
  const [first, second, preview, ...rest] = narrow.rows();
  expect([`${first} ${second.slice(2)}`, rest]).toEqual([note, []]);
  expect(Math.max(first.length, second.length)).toBeLessThanOrEqual(80);
  expect(preview).toBe(`    ${note.slice(0, 75)}…`);
  expect(piped.rows()).toEqual([note, `    ${note}`]);
});

test("a row goes on under its column, and a path stays whole", () => {
  const path = "/folder".repeat(12);
  expect(wrapped(`records   in ${path} now`, { columns: 80 }, 10).split("\n")).toEqual([
    "records   in",
    `          ${path}`,
    "          now",
  ]);
});

test("a long wait is mentioned ever more rarely, until something is shown", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const view = viewAt(80);
  await view.during(async () => {
    vi.advanceTimersByTime(400_000);
    view.note("News.");
    vi.advanceTimersByTime(15_000);
  });
  expect(view.rows().flatMap((row) => row.match(/\d+/)?.map(Number) ?? [])).toEqual([
    15, 45, 105, 225, 345, 415,
  ]);
});

test.each([
  [["tools", "cal"], "unknown command 'cal'. The choices are list, call, script."],
  [["sessions", "3fa9"], "The choices are list, show."],
  [["quorum", "mend", "it"], "The task goes in quotes."],
])("nucleus %j says how to write it", async (args, advice) => {
  expect(await nucleus(temporaryFolder(), args).ended).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(advice),
  });
});

test("a folder for results must be new or empty, and one that cannot be read is refused in words", () => {
  const folder = temporaryFolder();
  expect(requireNewFolder(folder)).toBe(folder);
  expect(requireNewFolder(join(folder, "a/b"))).toBe(join(folder, "a/b"));
  writeFiles(folder, { file: "" });
  symlinkSync("loop", join(folder, "loop"));
  for (const name of [".", "file"]) expect(() => requireNewFolder(join(folder, name))).toThrow("is in use");
  expect(() => requireNewFolder(join(folder, "loop"))).toThrow("cannot be read");
});
