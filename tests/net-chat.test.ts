/** The hosts of an agent's shell. */
import { expect, onTestFinished, test, vi } from "vitest";
import { openConversation, runTask } from "../dist/index.js";
import { call, chatProject, resultsIn } from "./support/chat.ts";
import { site } from "./support/net.ts";
import { expectSealed } from "./support/records.ts";

const exec = (command, more) => call("exec", { command, ...more });

async function library(script) {
  const chat = await chatProject(script);
  for (const [name, value] of Object.entries(chat.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const options = { project: chat.project, baseUrl: chat.server.url };
  return { options, results: () => resultsIn(chat.bodies().at(-1)) };
}

test("grants.hosts reaches the shell and its jobs, and a refusal names the missing grant", async () => {
  const [granted, other] = [await site(), await site()];
  const chat = await chatProject(
    [
      ...[`curl -s ${granted.url}/a`, `curl -s ${other.url}`, `curl -sSp ${other.url}`].map((line) =>
        exec(line),
      ),
      exec(`curl -s ${granted.url}/job`, { background: true }),
      call("job", { action: "wait", job: "job-2" }),
      "Done.",
    ],
    { settings: { grants: { hosts: [granted.host] } } },
  );
  const { results } = await chat.run();
  expect(results[0]).toContain("GET /a");
  expect(results[1]).toContain(`The missing grant is "host ${other.host}"`);
  expect(results[2]).toContain('the missing grant is "host"');
  expect(results[4]).toContain("GET /job");
  expect(other.connections()).toBe(0);
});

test("a read-only agent's shell has no network, even with grants.hosts", async () => {
  const { host, url, connections } = await site();
  const chat = await chatProject([exec(`curl -s ${url}; echo "status $?"`), "Done."], {
    settings: { grants: { hosts: [host] } },
  });
  expect((await chat.run("Go.", ["--read-only"])).results[0]).toContain("status 7");
  expect(connections()).toBe(0);
});

test("a host that a person grants reaches the next command, until it is revoked", async () => {
  const { host, url } = await site();
  const { options, results } = await library(
    Array(3)
      .fill([exec(`curl -s ${url}; echo "status $?"`), "Done."])
      .flat(),
  );
  const conversation = await openConversation({ ...options, supervised: true });
  await conversation.send("Go.");
  const name = await conversation.grant(`host ${host}`);
  await conversation.send("Again.");
  conversation.revoke(name);
  const { out } = await conversation.send("Again.");
  await conversation.close();
  expectSealed(out);
  expect(results().map((text) => /status \d/.exec(text)?.[0])).toEqual(["status 7", "status 0", "status 7"]);
});

test("with hosts behind ask, each command is one question", async () => {
  const { host, url } = await site();
  const { options, results } = await library([
    exec(`curl -s ${url}/a ${url}/b`),
    exec(`curl -s ${url}/c`),
    "Done.",
  ]);
  const asked = [];
  await runTask("Go.", {
    ...options,
    settings: { grants: { hosts: [host] }, ask: { web: ["request", "connect"] } },
    onApproval: async ({ command }) => asked.push(command.network[0].scope) === 1,
  });
  expect(asked).toEqual([[host], [host]]);
  expect(results()).toEqual([expect.stringContaining("GET /a\nGET /b"), expect.stringContaining("rejected")]);
});
