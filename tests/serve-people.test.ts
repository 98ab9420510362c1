import { linkSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openServerStore } from "../runtime/hosting/store.ts";
import { eventually } from "./support/project.ts";
import { hostedProject, lastPrompt, refusal } from "./support/runs.ts";

const script = (body) =>
  lastPrompt(body).endsWith("Fail.")
    ? { status: 400, body: { error: { message: "no such luck" } } }
    : "Done.";

test("an operator lets a token into a project, raises its budget and gives it an end, while it is in use", async () => {
  const { server, chat, say, becomes, messagesOf } = await hostedProject(script, {
    config: { newProjects: { ceiling: { ask: { shell: ["all"] } } } },
  });
  await server.process.shows("whoever creates a project approves their own calls");
  const token = (...words) => server.command(["token", ...words, "--json"]).ended;
  const terms = ["--person", "member two", "--project", "beta", "--budget", "0", "--days", "2"];
  const made = JSON.parse((await token("create", ...terms)).stdout);
  const second = server.client(made.token);
  const me = await second.get("/me");
  expect(Math.round((Date.parse(me.expires) - Date.parse(me.created)) / 3_600_000)).toBe(48);
  expect((await second.request("GET", "/projects/alpha")).status).toBe(404);
  await token("change", made.id, "--project", "alpha", "--budget", "24000");
  expect(await second.get("/me")).toEqual({ ...me, projects: ["beta", "alpha"], budget: 24_000 });

  // Half of that pays for no request, and the whole does.
  const id = await chat({ prompt: "One." }, second);
  await becomes(id, "finished");
  await say(id, "Fail.", second);
  await say(id, "Two.", second);
  const messages = await eventually(async () => {
    const all = await messagesOf(id);
    expect(all.at(-1).state).toBe("answered");
    return all;
  });
  expect(messages.map(({ answer, error }) => [answer, error])).toEqual([
    ["", expect.stringMatching(/budget of 12000 tokens.*which an operator can raise/)],
    ["", expect.stringContaining("no such luck")],
    ["Done.", undefined],
  ]);
  expect(await second.get(`/runs/${id}/result`)).toMatch(/\(No answer: .*no such luck/);

  const stream = await second.fetchRaw("GET", `/runs/${id}/events`);
  const database = openServerStore(server.state);
  database.prepare("UPDATE tokens SET expires = ? WHERE id = ?").run(new Date().toISOString(), made.id);
  database.close();
  expect(await second.request("GET", "/me")).toMatchObject(refusal(401, "has expired"));
  await expect(stream.text()).rejects.toThrow("terminated");
  const { attempts } = await becomes(id, {
    status: "cancelled",
    error: "the token of member two has expired.",
  });
  expect((await token("change", made.token, "--days", "1")).status).toBe(0);
  const { findings } = await second.get(`/audit/${id}/${attempts[0].records[0].id}/report`);
  expect(findings.at(-1)).toMatch(/, this server's key$/);

  await token("revoke", made.id);
  const again = await token("change", made.id, "--days", "1");
  expect([again.status, again.stdout + again.stderr]).toEqual([2, expect.stringContaining("stays so")]);
});

test("holes and hard links add at most 1 GiB to a project's quota in its archive", async () => {
  const quotaBytes = 1 << 20;
  const { server, member } = await hostedProject([], { config: { newProjects: { quotaBytes } } });
  const [file, link] = ["holes", "again"].map((name) => join(server.filesOf("alpha"), name));
  async function statusOfArchive() {
    const response = await member.fetchRaw("GET", "/projects/alpha/archive");
    await response.body.cancel();
    return response.status;
  }
  writeFileSync(file, "");
  // Folders have a length too.
  truncateSync(file, 2 ** 30 + quotaBytes - 8192);
  expect(await statusOfArchive()).toBe(200);
  linkSync(file, link);
  expect(await statusOfArchive()).toBe(413);
  rmSync(link);
  truncateSync(file, 2 ** 30 + quotaBytes + 1);
  expect(await statusOfArchive()).toBe(413);
});
