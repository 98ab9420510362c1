import { expect, onTestFinished, test } from "vitest";
import { call } from "./support/chat.ts";
import { isRunning } from "./support/processes.ts";
import { eventually } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";
import { hostedProject, ofType, statusesIn } from "./support/runs.ts";

/** It can then do nothing, so only a kill ends it. */
function freeze(pid) {
  process.kill(pid, "SIGSTOP");
  onTestFinished(() => void (isRunning(pid) && process.kill(pid, "SIGKILL")));
}

test("after SIGKILL, a restart shows runs as interrupted, answers each message once, and leaves no process", async () => {
  let restarted = false;
  const project = await hostedProject(
    (body) => {
      const prompt = body.messages.findLast(
        ({ role, content }) => role === "user" && content[0] !== "[",
      ).content;
      if (restarted || prompt === "One.") return `Re: ${prompt}`;
      return prompt === "Write."
        ? call("write_file", { path: "a", content: "" })
        : { text: "Half ", hang: true };
    },
    { budget: 1_000_000, config: { shutdownSeconds: 1 } },
  );
  const { server, member, chat, say, becomes, asked, messagesOf, processes, runners, ledgerOf } = project;
  const asking = await chat({ prompt: "Write.", ask: { files: ["create"] } });
  const [frozen] = runners();
  const talking = await chat({ prompt: "One." });
  await say(talking, "Two.");
  await asked(3);
  await member.events(`/runs/${asking}/events`, { until: ({ type }) => type === "approval" });
  const seen = await member.events(`/runs/${talking}/events`, { until: ({ type }) => type === "turn" });
  const before = processes();
  freeze(frozen);
  expect((await say(talking, "Three.")).status).toBe(202);
  server.process.child.kill("SIGKILL");
  await server.process.ended;

  restarted = true;
  await server.start();
  expect(isRunning(frozen)).toBe(false);
  await eventually(() => expect(before.filter(isRunning)).toEqual([]));
  const [old] = (await member.get("/approvals")).approvals;
  expect(old.state).toBe("withdrawn");
  const late = await member.request("POST", `/approvals/${old.id}`, {
    approved: true,
    digest: old.call.digest,
  });
  expect(late.status).toBe(409);

  const attempts = [{ status: "interrupted", records: [{ open: false }] }, { by: "member one" }];
  for (const id of [asking, talking]) await becomes(id, { status: "idle", attempts });
  expect((await messagesOf(talking)).map(({ answer }) => answer)).toEqual([
    "Re: One.",
    "Re: Two.",
    "Re: Three.",
  ]);
  const ended = await Promise.all([asking, talking].map((id) => member.post(`/runs/${id}/cancel`)));
  const headers = { "last-event-id": String(seen.at(-1).eventId) };
  const events = [...seen, ...(await member.events(`/runs/${talking}/events`, { headers }))];
  expect(ofType(events, "turn").map(({ message }) => message)).toEqual([1, 2, 3]);
  expect(statusesIn(events).slice(-4)).toEqual(["interrupted", "running", "idle", "cancelled"]);
  const heard = server.model.requests
    .map(({ body }) => body.messages.map(({ content }) => content))
    .find((said) => said.includes("Three."));
  expect(heard.filter((text) => text === "Two.")).toHaveLength(1);

  expect((await member.get("/me")).spent).toBe(ended[0].spent + ended[1].spent);
  expectSealed(project.outOf(ended[1].attempts[0].records[0].id));
  const whole = ["started", "records", "sealed", "ended"];
  expect(ledgerOf(asking).map(({ type }) => type)).toEqual([...whole, ...whole]);
});

test("a server that is stopped seals its runs, and the next goes on under the ceiling as it then is", async () => {
  const { server, member, chat, becomes, asked, messagesOf, processes, outOf } = await hostedProject([
    { text: "Half ", hang: true },
    { text: "More ", hang: true },
    "Done.",
  ]);
  const id = await chat({ prompt: "Go." });
  const following = member.events(`/runs/${id}/events`);
  await asked(1);
  const before = processes();
  server.process.child.kill("SIGTERM");
  expect((await server.process.ended).status).toBe(0);
  expect((await following).at(-1)).toMatchObject({ status: "interrupted", error: "the server was stopped." });
  await eventually(() => expect(before.filter(isRunning)).toEqual([]));

  await server.start();
  await asked(2);
  await server.operator.patch("/projects/alpha", { ceiling: { readOnly: true } });
  const { attempts } = await becomes(id, {
    status: "interrupted",
    error: expect.stringContaining("ceiling"),
  });
  for (const { records } of attempts) expectSealed(outOf(records[0].id));
  await member.post(`/runs/${id}/resume`);
  await becomes(id, "idle");
  expect(await messagesOf(id)).toMatchObject([{ answer: "Done." }]);
  const mayWrite = server.model.requests
    .filter(({ body }) => body.model)
    .map(({ body }) => body.tools.some((tool) => tool.function.name === "write_file"));
  expect(mayWrite).toEqual([true, true, false]);
});

test("a run whose process dies or hangs is resumed three times in a row, and then has failed", async () => {
  const { member, chat, becomes, asked, runners, messagesOf, processes } = await hostedProject(
    () => ({ hang: true }),
    { config: { silenceSeconds: 4 } },
  );
  const id = await chat({ prompt: "Go." });
  const everyone = [];
  for (const attempt of [1, 2, 3, 4]) {
    await asked(attempt);
    everyone.push(...processes());
    const [runner] = runners();
    if (attempt === 1) freeze(runner);
    else process.kill(runner, "SIGKILL");
  }
  await becomes(id, { status: "failed", error: expect.stringContaining("cut off 4 times") });
  const interruptions = (await member.events(`/runs/${id}/events`)).filter(
    ({ status }) => status === "interrupted",
  );
  expect(interruptions.map(({ error }) => error)).toEqual([
    "its process stopped answering.",
    ...Array(2).fill("its process ended with SIGKILL."),
  ]);
  expect(await messagesOf(id)).toMatchObject([{ text: "Go.", state: "dropped" }]);
  await eventually(() => expect(everyone.filter(isRunning)).toEqual([]));
});
