/** A real model extracts a fact, and is then asked for it. What a small model may well miss is printed, not asserted. */
import { expect, inject, test } from "vitest";
import { nucleus, temporaryFolder, writeFiles } from "../support/project.ts";

const { baseUrl, model, contextWindow } = inject("live");

test("a fact from one conversation is known in the next, and its correction reaches the memory", async ({
  annotate,
}) => {
  const folder = temporaryFolder();
  writeFiles(folder, {
    "project/.keep": "",
    "nucleus/settings.json": {
      models: { [model]: { baseUrl, contextWindow, maxOutputTokens: 300, body: { temperature: 0 } } },
      role: "small",
      roles: { small: { description: "", tools: [], thinking: false } },
      prompt: {
        identity: "You are a helpful assistant. Answer in one sentence.",
        practice: "",
        workspace: "",
      },
    },
  });
  async function run(...args) {
    const options = { env: { XDG_CONFIG_HOME: folder } };
    const { status, stdout, stderr } = await nucleus(
      folder,
      [...args, "--project", "project", "--json"],
      options,
    ).ended;
    const report = JSON.parse(stdout);
    await annotate(
      `${args.join(" ")}: ${JSON.stringify(report.answer ?? report.changes ?? report.entries ?? report)}`,
    );
    expect(status, stderr).toBe(0);
    return report;
  }

  const told = await run("chat", "-p", "Our staging server listens on port 8421.");
  const { changes } = await run("memory", "consolidate");
  const fact = changes.find(({ text }) => text?.includes("8421"));
  expect(fact).toMatchObject({ did: "added" });
  expect((await run("memory", "show", `m:${fact.id}`)).source.conversation).toBe(told.conversation);
  expect((await run("chat", "-p", "Which port does our staging server listen on?")).answer).toContain("8421");

  await run("chat", "-p", "Correction: our staging server now listens on port 9530.");
  await run("memory", "consolidate");
  expect(JSON.stringify((await run("memory", "show")).entries)).toContain("9530");
}, 900_000);
