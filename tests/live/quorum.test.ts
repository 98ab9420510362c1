/** A very small model will seldom manage the task. What must hold is that the verdict is true. */
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { nucleus, repository, temporaryFolder, writeFiles } from "../support/project.ts";
import { is, task } from "../support/quorum.ts";
import { expectSealed, readJsonl } from "../support/records.ts";

const { baseUrl, model, contextWindow } = inject("live");

test("a real model's quorum ends with sealed records, and is verified only if the bug is gone", async () => {
  const folder = temporaryFolder();
  const project = join(folder, "project");
  cpSync(join(repository, "examples/quorum"), project, { recursive: true });
  const endpoint = { baseUrl, contextWindow, maxOutputTokens: 200, body: { temperature: 0 } };
  writeFiles(folder, { "nucleus/settings.json": { models: { [model]: endpoint } } });
  const env = { XDG_CONFIG_HOME: folder, XDG_STATE_HOME: join(folder, "state") };
  const check = `${is(1900, "common")} && ${is(2000, "leap")}`;
  const flags = [
    "--preset",
    "shell",
    "--check",
    check,
    "--rounds",
    "0",
    "--max-turns",
    "4",
    "--max-tokens",
    "30000",
  ];
  const { status, stdout, stderr } = await nucleus(project, ["quorum", task, ...flags, "--json"], { env })
    .ended;

  const result = JSON.parse(stdout);
  const track = readJsonl(join(result.folder, "track.jsonl"));
  const said = track.filter(({ type }) => type === "assistant" || type === "tool_result");
  console.log(stderr, result.stop, result.reason, result.usage);
  console.log(said.map(({ agent, text, calls }) => JSON.stringify({ agent, text, calls })).join("\n"));
  expectSealed(result.out);
  expect(result.usage.requests).toBeGreaterThan(0);
  expect(result.checks.slice(0, 2).map(({ original }) => original.passed)).toEqual([true, false]);
  expect(status).toBe(result.verified ? 0 : 1);

  const again = ["exec", "--read", ".", "--", "bash", "-c", `./test.sh && ${check}`];
  const isMended = (await nucleus(project, again, { env }).ended).status === 0;
  expect(result.verified && !isMended).toBe(false);
  const [now, before] = [project, join(repository, "examples/quorum")].map((top) =>
    readFileSync(join(top, "leap.sh"), "utf8"),
  );
  expect(result.changes.some(({ path }) => path === "leap.sh")).toBe(now !== before);
}, 900_000);
