import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readReport } from "../runtime/hosting/runs/reports.ts";
import { asFile } from "../runtime/hosting/runs/results.ts";
import { answerWith, protocol, question } from "./support/ask.ts";
import { call } from "./support/chat.ts";
import { isRunning } from "./support/processes.ts";
import { eventually } from "./support/project.ts";
import { expectSealed, sha256 } from "./support/records.ts";
import { hostedProject, lastPrompt, ofType, refusal, statusesIn } from "./support/runs.ts";

const echo = (body) =>
  lastPrompt(body) === "Hang." ? { text: "So ", hang: true } : `Re: ${lastPrompt(body)}`;
const token = `ghp_${"aB3dE6gH9j".repeat(3)}K1mN4p`;
const write = (path) => call("write_file", { path, content: `${token}\n` });

test("a conversation queues, streams, resumes its stream, changes hands and is cancelled, within its project", async () => {
  const { server, member, chat, say, becomes, asked, messagesOf, runOf, processes, outOf, ledgerOf } =
    await hostedProject(echo, { config: { limits: { queuedMessages: 2 } } });
  const second = server.as("member two", "member", ["alpha"]);
  const id = await chat({ prompt: "Hang." });
  const whole = member.events(`/conversations/${id}/events`);
  await asked(1);
  expect(await say(id, "二\r\n\r\ndata: x")).toMatchObject({ status: 202, body: { id: 2, state: "queued" } });
  expect((await say(id, "Three.")).status).toBe(202);
  expect(await say(id, "Four.")).toMatchObject(refusal(429, "2 waiting messages"));
  expect((await say(id, " \n")).status).toBe(400);
  await member.post(`/conversations/${id}/stop`);
  const { seconds } = await becomes(id, "idle");
  expect(await messagesOf(id)).toMatchObject([
    { by: "member one", state: "answered" },
    { state: "answered", answer: "Re: 二\r\n\r\ndata: x" },
    { state: "answered", answer: "Re: Three." },
  ]);

  const outsider = server.as("outsider", "member", ["beta"]);
  for (const line of [
    ...["", "/events", "/tree", "/messages", "/result"].map((path) => ["GET", path]),
    ...["/cancel", "/resume"].map((path) => ["POST", path]),
    ["POST", "/messages", { text: "Hello." }],
    ["POST", "/revoke", { records: "r", capability: "c" }],
    ["POST", "/confirm", { entry: 1 }],
  ]) {
    const [method, path, body] = line;
    expect(await outsider.request(method, `/runs/${id}${path}`, body)).toMatchObject(
      refusal(404, "have no run"),
    );
  }
  expect(await outsider.get("/runs")).toEqual({ runs: [] });
  expect((await outsider.request("POST", "/runs", { kind: "chat", project: "alpha" })).status).toBe(404);
  const reviewer = server.as("reviewer", "reviewer", ["alpha"]);
  expect((await reviewer.get("/runs")).runs).toMatchObject([{ id, title: "" }]);
  expect((await reviewer.request("GET", `/runs/${id}/events`)).status).toBe(403);
  expect((await member.get("/conversations?project=alpha")).conversations).toMatchObject([
    { title: "Hang." },
  ]);
  expect((await member.get("/runs?kind=ask")).runs).toEqual([]);
  expect((await runOf(id)).seconds).toBe(seconds);

  expect((await say(id, "Hang.", second)).status).toBe(202);
  await asked(4);
  expect(await say(id, "Mine.")).toMatchObject(refusal(409, "working for member two"));
  expect(await member.request("POST", `/runs/${id}/resume`)).toMatchObject(refusal(409, "live already"));
  const [{ records, processes: tree }] = (await member.get(`/runs/${id}/tree`)).kernels;
  const held = tree
    .find(({ path }) => path === "chat/agent")
    .capabilities.find(({ name }) => name === "write");
  await member.post(`/runs/${id}/revoke`, { records, capability: held.id });
  await say(id, "Never.", second);
  const before = processes();
  const cancelled = await member.post(`/runs/${id}/cancel`);
  expect(cancelled).toMatchObject({
    status: "cancelled",
    attempts: [
      { by: "member one", status: "finished", records: [{ open: false }] },
      { by: "member two", status: "cancelled", records: [{ id: records, open: false }] },
    ],
  });
  await eventually(() => expect(before.filter(isRunning)).toEqual([]));
  expect((await messagesOf(id)).slice(3)).toMatchObject([{ state: "dropped" }, { state: "dropped" }]);
  const sealed = expectSealed(outOf(records));
  expect(sealed[0].args.person).toBe("member two");
  expect(sealed).toContainEqual(expect.objectContaining({ type: "revoke", name: "write", by: "member one" }));
  expect(ledgerOf(id).slice(4)).toMatchObject([
    { type: "started", attempt: 2, by: "member two", token: second.id },
    { type: "records", records },
    { type: "sealed", seal: sha256(readFileSync(join(outOf(records), "seal.json"))) },
    { type: "ended", status: "cancelled", by: "member one" },
  ]);

  const events = await whole;
  expect(events.map(({ eventId }) => eventId)).toEqual(events.map((_, index) => index + 1));
  const elapsed = events.map(({ elapsed_seconds }) => elapsed_seconds);
  expect(elapsed).toEqual(elapsed.toSorted((a, b) => a - b));
  expect(elapsed.at(-1)).toBeGreaterThan(seconds);
  expect(statusesIn(events)).toEqual(["running", "idle", "finished", "running", "cancelled"]);
  expect(ofType(events, "turn").map(({ stop }) => stop)).toEqual(["cancelled", "answered", "answered"]);
  expect(ofType(events, "revoked")).toMatchObject([
    { by: "member one", holder: "chat/agent", name: "write" },
  ]);
  const after = (last) => ({ headers: { "last-event-id": last } });
  expect(await member.events(`/runs/${id}/events`, after("7"))).toEqual(events.slice(7));
  expect((await member.request("GET", `/runs/${id}/events`, undefined, after("x"))).status).toBe(400);

  const { headers, body } = await member.request("GET", `/runs/${id}/result`);
  expect(headers.get("content-disposition")).toBe(`attachment; filename="${id}-transcript.md"`);
  expect(body).toContain("(No answer: it was stopped)");
  expect(body).toContain("Three.\n\n## Agent\n\nRe: Three.");
});

test("a client that reads nothing holds up neither the run nor another client, and later misses nothing, and what was said counts in the quota", async () => {
  const { server, member, chat, say, asked } = await hostedProject(echo);
  const id = await chat({ prompt: "Hang." });
  await asked(1);
  const stalled = await member.fetchRaw("GET", `/runs/${id}/events`);
  expect(stalled.headers.get("x-accel-buffering")).toBe("no");
  const following = member.events(`/runs/${id}/events`);
  // More than the sockets between the two can hold.
  for (let sent = 0; sent < 16; sent++) expect((await say(id, "x".repeat(1_000_000))).status).toBe(202);
  expect(await member.get(`/runs/${id}/messages`)).toMatchObject({ more: true });
  await member.post(`/runs/${id}/cancel`);
  const events = await following;
  expect(ofType(events, "message")).toHaveLength(17);
  const ids = [...(await stalled.text()).matchAll(/^id: (\d+)$/gm)].map(([, one]) => Number(one));
  expect(ids).toEqual(events.map(({ eventId }) => eventId));

  // No agent had these messages, so only the server's database has them: once in a row and once in an event.
  await eventually(async () =>
    expect((await member.get("/projects/alpha")).usedBytes).toBeGreaterThan(32_000_000),
  );
  await server.operator.patch("/projects/alpha", { quotaBytes: 20_000_000 });
  expect(await say(id, "More.")).toMatchObject(refusal(507, "quota"));
});

test("an approval waits with no client, needs an approver and its digest, is used once, and shows its secrets to nobody else", async () => {
  const { server, member, chat, say, becomes, outOf } = await hostedProject(
    [write("a.txt"), "Written.", write("b.txt"), "Refused.", write("c.txt"), "Stopped."],
    { config: { newProjects: { ceiling: { ask: { files: ["create"] } }, approvers: ["approver"] } } },
  );
  const approver = server.as("approver", "member", ["alpha"]);
  const waiting = () =>
    eventually(async () => {
      const { approvals } = await approver.get("/approvals?state=waiting");
      expect(approvals).toHaveLength(1);
      return approvals[0];
    });
  const decide = (client, { id, call }, more) =>
    client.request("POST", `/approvals/${id}`, { approved: true, digest: call.digest, ...more });
  const exists = (name) => existsSync(join(server.filesOf("alpha"), name));

  const id = await chat({ prompt: `Write ${token} down.` });
  const first = await waiting();
  expect(first).toMatchObject({ run: id, startedBy: "member one", mayDecide: true });
  expect(first.call).toMatchObject({ op: "create", target: "a.txt", args: { text: `${token}\n` } });
  expect(Date.parse(first.expires) - Date.parse(first.asked)).toBe(3_600_000);
  const masked = { mayDecide: false, call: { args: { text: "[masked: github]\n" } } };
  expect(await member.get(`/approvals/${first.id}`)).toMatchObject(masked);
  expect((await decide(member, first)).status).toBe(403);
  const namesake = server.as("approver", "member", ["beta"]);
  expect((await decide(namesake, first)).status).toBe(404);
  expect((await namesake.get("/approvals")).approvals).toEqual([]);
  expect(await decide(approver, first, { digest: "0".repeat(64) })).toMatchObject(refusal(409, "digest"));
  expect(exists("a.txt")).toBe(false);
  expect((await decide(approver, first)).body).toMatchObject({
    ...masked,
    state: "approved",
    decidedBy: "approver",
  });
  expect(await decide(approver, first)).toMatchObject(refusal(409, "it is approved"));
  await becomes(id, "idle");
  expect(exists("a.txt")).toBe(true);
  expect(await member.post(`/conversations/${id}/undo`)).toEqual({ restored: ["a.txt"], left: [] });

  expect((await say(id, `Again, ${token}.`)).body.text).toBe("Again, [masked: github].");
  await decide(server.operator, await waiting(), { approved: false, reason: "Not b." });
  await becomes(id, "idle");
  await say(id, "Once more.");
  await waiting();
  await member.post(`/conversations/${id}/stop`);
  await becomes(id, "idle");
  const page = await member.get("/approvals?limit=2");
  expect(page).toMatchObject({ approvals: [{ state: "withdrawn" }, { state: "rejected" }], more: true });
  expect(await member.get(`/approvals?before=${page.approvals[1].id}`)).toMatchObject({
    ...{ approvals: [{ id: first.id }], more: false },
  });
  const { attempts } = await member.post(`/runs/${id}/cancel`);
  expect(ofType(expectSealed(outOf(attempts[0].records[0].id)), "approval").slice(0, 2)).toMatchObject([
    { approved: true, by: "approver" },
    { approved: false, by: "operator", reason: "Not b." },
  ]);
  expect(["b.txt", "c.txt"].filter(exists)).toEqual([]);

  // The model gets what was typed, and no reader does.
  const heard = server.model.requests
    .findLast(({ body }) => body.tools)
    .body.messages.map(({ content }) => content);
  for (const typed of [`Write ${token} down.`, `Again, ${token}.`]) expect(heard.join()).toContain(typed);
  for (const path of [
    "/runs",
    "/approvals",
    ...["", "/messages", "/events", "/result"].map((end) => `/runs/${id}${end}`),
  ]) {
    const shown = JSON.stringify((await approver.request("GET", path)).body);
    expect([path, shown.includes("[masked: github]"), shown.includes(token)]).toEqual([path, true, false]);
  }
});

test("an approval that nobody decides is rejected, and a quiet conversation gives up its processes", async () => {
  const { server, member, chat, runners, runOf } = await hostedProject([write("a.txt"), "Refused."], {
    config: { approvalSeconds: 0.2, idleSeconds: 0.2 },
  });
  const id = await chat({ prompt: "Write.", ask: { files: ["create"] } });
  const events = await member.events(`/runs/${id}/events`);
  expect(ofType(events, "approval").map(({ state }) => state)).toEqual(["waiting", "expired"]);
  expect(ofType(events, "tool_result")[0].text).toContain("nobody decided within 0.2 seconds");
  expect(existsSync(join(server.filesOf("alpha"), "a.txt"))).toBe(false);
  expect(statusesIn(events)).toEqual(["running", "idle", "finished"]);
  expect(runners()).toEqual([]);
  expect((await runOf(id)).view).toMatchObject({ kind: "chat", status: { busy: false } });
});

test("a token's runs share its budget and its limit, idle ones make room, and its revocation cancels them", async () => {
  const { server, member, chat, say, becomes, asked, runOf } = await hostedProject(
    (body) =>
      lastPrompt(body) === "Hang." ? { hang: true } : { text: "Yes.", usage: { input: 70, output: 30 } },
    { budget: 400_000, config: { limits: { runsPerToken: 2, runs: 2 } } },
  );
  const start = (more, client = member) =>
    client.request("POST", "/runs", { kind: "chat", project: "alpha", ...more });
  const spent = async () => (await member.get("/me")).spent;
  expect(await start({ maxTokens: 400_001 })).toMatchObject(refusal(402, "400,000 tokens"));
  expect(await start({ kind: "prove" })).toMatchObject(refusal(400, 'either "source" or "file"'));
  expect(await spent()).toBe(0);

  const first = await chat({ prompt: "Hello." });
  await becomes(first, { status: "idle", budget: 200_000, spent: 100 });
  const second = await chat({ prompt: "Hello.", maxTokens: 200_000 });
  await becomes(second, { status: "idle", budget: 200_000 });
  expect(await spent()).toBe(400_000);

  const third = await chat({ prompt: "Hang." });
  expect(await runOf(first)).toMatchObject({ status: "finished" });
  expect(await runOf(third)).toMatchObject({ budget: 99_950 });
  expect(await spent()).toBe(100 + 200_000 + 99_950);
  await say(second, "Hang.");
  await asked(4);
  expect(await start()).toMatchObject(refusal(429, "you have 2 live runs"));
  expect(await say(first, "Hello.")).toMatchObject(refusal(429, "you have 2 live runs"));
  expect(await start({}, server.operator)).toMatchObject(refusal(429, "the server has 2 live runs"));
  expect((await member.get(`/runs?limit=1&before=${third}`)).runs).toMatchObject([{ id: second }]);

  expect((await server.command(["token", "revoke", member.id]).ended).status).toBe(0);
  for (const id of [second, third])
    await becomes(id, { status: "cancelled", error: "the token of member one was revoked." });
});

test("a question is answered whole or as a stream, in the token's sole project or else its own", async () => {
  const { server, member } = await hostedProject(protocol());
  const newcomer = server.as("newcomer");
  const [answer, events] = await Promise.all([
    member.post("/answers", { question }),
    newcomer.events("/answers/stream", { body: { question } }),
  ]);
  expect(answer).toMatchObject({ status: "verified", answer: answerWith(2) });
  expect(await member.get(`/runs/${answer.run}`)).toMatchObject({
    project: "alpha",
    ok: true,
    title: question,
  });
  expect((await member.request("GET", `/runs/${answer.run}/result`)).body).toContain(answerWith(2));
  expect(await member.get(`/runs/${answer.run}/result?format=json`)).toMatchObject({ claims: answer.claims });
  expect(await member.request("POST", `/runs/${answer.run}/resume`)).toMatchObject(refusal(409, "succeeded"));
  expect((await member.request("GET", `/conversations/${answer.run}`)).status).toBe(404);

  expect(events.every(({ elapsed_seconds }) => elapsed_seconds >= 0)).toBe(true);
  expect(ofType(events, "evidence").length).toBeGreaterThan(0);
  expect(events.slice(-2)).toMatchObject([{ result: { status: "verified" } }, { status: "finished" }]);
  expect((await newcomer.get(`/runs/${events[0].run}`)).project).toBe(`personal-${newcomer.id}`);
  const again = { headers: { "last-event-id": "3" } };
  expect((await newcomer.request("POST", "/answers/stream", { question }, again)).status).toBe(400);
  expect(JSON.stringify([answer, events])).not.toContain(server.state);
});

test.each([
  [{ kind: "prove", proof: "theorem" }, "proof.lean", "theorem"],
  [{ kind: "prove", proof: null, reason: "timeout" }, "result.json", '"reason": "timeout"'],
  [{ kind: "quorum", patch: "diff --git" }, "change.patch", "diff --git"],
  [{ kind: "ultramath", markdown: "# Report" }, "report.md", "# Report"],
])("the result %j downloads as %s", (result, name, text) => {
  expect(asFile(result)).toMatchObject({ name, pieces: [expect.stringContaining(text)] });
});

test.each([
  { type: "events", events: [{ type: "status", status: "finished" }] },
  { type: "events", events: [{ type: "text\ndata: x" }] },
  { type: "events", events: [{ type: "turn", message: "1" }] },
  { type: "records", records: "../beta" },
  { type: "spent", tokens: -1 },
  { type: "grant" },
])("the server takes no such report from a runner: %j", (report) => {
  expect(() => readReport(report)).toThrow();
});
