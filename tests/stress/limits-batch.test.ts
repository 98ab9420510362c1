/** The limits of a tasks file that are too slow for `npm test`. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readTasks } from "../../runtime/batch/tasks.ts";
import { jsonl, task } from "../support/batch.ts";
import { temporaryFolder } from "../support/project.ts";

function reading(text) {
  const file = join(temporaryFolder(), "tasks.jsonl");
  writeFileSync(file, text);
  return () => readTasks(file);
}
const tasks = (length) => jsonl(Array.from({ length }, (_, id) => task(String(id), { workspace: "." })));

test("a file may have 100,000 tasks", () => {
  expect(reading(tasks(100_000))()).toHaveLength(100_000);
  expect(reading(tasks(100_001))).toThrow("over 100000 tasks");
});

test("a file may have 256 MiB", () => {
  const padded = (bytes) => tasks(1).padEnd(bytes, `${" ".repeat(1 << 16)}\n`);
  expect(reading(padded(256 << 20))()).toHaveLength(1);
  expect(reading(padded((256 << 20) + 1))).toThrow(/268435456|256 MiB/);
});
