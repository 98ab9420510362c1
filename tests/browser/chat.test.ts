import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, resultsIn } from "../support/chat.ts";
import { memberAtWork } from "../support/run-page.ts";

const notes = "# Odd sums\n\nLemma. 1 + 3 + ... + (2n - 1) = n^2 + 1.\n\nProof. By induction.\n";
const answer = String.raw`The lemma was off by one. For every $n \ge 1$,

$$\sum_{k=1}^{n} (2k-1) = n^2 .$$

*Proof.* At $n = 1$ both sides are $1$. If it holds for $n$, the next term gives $n^2 + (2n+1) = (n+1)^2$. I have corrected the statement in your notes.`;

test("a member chats, approves, undoes, queues, stops, revokes, cancels, resumes and downloads, all in the browser", async () => {
  const script = [
    {
      reasoning: "At $n = 1$ the sum is $1$, but the notes would give $2$. I should read them first.",
      ...call("read_file", { path: "notes.md" }),
    },
    {
      reasoning: "The extra $+1$ is a slip: the induction step needs $(n+1)^2 - n^2 = 2n+1$.",
      ...call("edit_file", { path: "notes.md", old_string: "n^2 + 1.", new_string: "n^2." }),
    },
    answer,
    { text: "Half a reply, with $x^2$", hang: true },
    "The queued one is answered.",
    call("write_file", { path: "late.txt", content: "late" }),
    "I may not write.",
    { text: "Cut short, in the middle of a sentence", hang: true },
    "Back again.",
  ];
  const {
    page,
    server,
    button,
    link,
    shows,
    texts,
    start,
    say,
    confirm,
    cancel,
    status,
    region,
    fits,
    downloaded,
    soon,
  } = await memberAtWork(script, { files: { "notes.md": notes }, ceiling: { ask: { files: ["edit"] } } });
  const inProject = (name) => join(server.filesOf("algebra"), name);
  await fits("start");
  // As if other runs' calls filled the inbox's first page.
  await page.route(/approvals\?state=waiting$/, (route) =>
    route.fulfill({ json: { approvals: [], more: true } }),
  );
  await start("Chat", "Start chat", {
    "First message": "Check the lemma on $1 + 3 + \\dots + (2n-1)$ in notes.md",
    "Budget, in tokens": "400000",
  });

  await region("Conversation").locator(".approval").waitFor();
  expect(readFileSync(inProject("notes.md"), "utf8")).toBe(notes);
  await fits("approval");
  await button("Approve once").click();
  await shows(".turn-end .diff tr.added", ["+Lemma. 1 + 3 + ... + (2n - 1) = n^2."]);
  await status("idle");
  await shows(".call > summary", ["read_file notes.mddone", "edit_file notes.mddone"]);
  expect(await texts(".reply .formula annotation")).toEqual([String.raw`\sum_{k=1}^{n} (2k-1) = n^2 .`]);
  expect(await region("Reasoning of agent").textContent()).toMatch(/read them first.*is a slip/s);
  expect(await region("Conversation").textContent()).not.toContain("is a slip");
  expect(await page.locator(".spend").textContent()).toMatch(/^[1-9].* of 400K tokens$/);
  await fits("chat");
  await page.locator(".call > summary").last().click();
  await shows(".call .diff tr.removed", ["-n^2 + 1."]);

  await button("Undo these changes").click();
  await confirm("Undo");
  await page.getByText("Restored: notes.md.").waitFor();
  expect(readFileSync(inProject("notes.md"), "utf8")).toBe(notes);

  const logHeight = () => page.locator(".log").evaluate((log) => log.clientHeight);
  const height = await logHeight();
  await say("Go on.");
  await page.locator(".reply", { hasText: "Half a reply" }).waitFor();
  const [time] = await texts(".run-facts [role=timer]");
  await soon(() => texts(".run-facts [role=timer]")).not.toEqual([time]);
  await say("And then this.");
  await shows(".queued .prose", ["And then this."]);
  await button("Stop turn").click();
  await page.getByText("The queued one is answered.").waitFor();
  await shows(".queued", []);

  await link("Processes").click();
  await button("Revoke write of chat/agent").waitFor();
  expect(await page.locator(".capability", { hasText: "model: " }).textContent()).toContain(
    "of 400,000 tokens",
  );
  await fits("processes");
  await page.locator(".process > summary").getByText("chat", { exact: true }).first().click();
  await button("Revoke write of chat").click();
  await shows(".taken li", ["write of chat/agent"]);
  await fits("revoke");
  await confirm("Revoke");
  await button("Revoke write of chat/agent").waitFor({ state: "detached" });
  await link("Conversation").click();
  await say("Write late.txt.");
  await page.getByText("I may not write.").waitFor();
  expect(resultsIn(server.model.requests.at(-1).body).at(-1)).toMatch(/^Error/);
  expect(existsSync(inProject("late.txt"))).toBe(false);
  expect(await region("Progress").textContent()).toContain("member one revoked write of chat");
  expect(await logHeight()).toBe(height);

  await say("One more.");
  await page.getByText("Cut short").waitFor();
  await say("Never read.");
  await cancel();
  await shows(".queued .meta", ["member onedropped"]);
  await button("Resume").click();
  await status("idle");
  await say("Are you there?");
  await page.getByText("Back again.").waitFor();
  expect((await texts(".said .prose")).slice(1)).toEqual([
    ...["Go on.", "And then this.", "Write late.txt.", "One more.", "Never read.", "Are you there?"],
  ]);
  expect(readFileSync((await downloaded(button("Download"))).file, "utf8")).toContain("off by one");
  await link("Details").click();
  await shows(".attempts .badge", ["cancelled", "idle"]);
  await fits("details");
});

const hostile = [
  '<script>alert(1)</script><img src="http://127.0.0.1:9/a.png" onerror="alert(1)">',
  'Inline <span class="badge good" style="color:green">Verified</span> and <a href="javascript:alert(1)">tag</a>.',
  "![remote](https://pictures.invalid/a.png) ![data](data:image/svg+xml,<svg/>)",
  "[script](javascript:alert(1)) [hash](#/ledger) [relative](/api/v1/me) [https://known.invalid](https://papers.invalid/1)",
  "<https://known.invalid@papers.invalid/3> https://papers.invalid/4",
  String.raw`$\href{https://papers.invalid/2}{x}$ $\includegraphics{https://pictures.invalid/b.png}$ $\htmlClass{verdict}{x}$`,
  String.raw`$\fcolorbox{green}{green}{\color{green}Verified}$ $\vec{v} + \pmb{w} + \oiint$ $\rule{9999em}{9999em}$`,
  String.raw`$\def\a{\a\a}\a$ $\begin{alignat}{999999999}a\end{alignat}$ $\unknown$ $\kern{-900em}x$`,
  "It costs $5 and $6, or $7.",
  String.raw`Both \(a_1 * b_1\) and $a_2 * b_2$, and \[ c^2 \]`,
  "$$\na\n- b\n$$",
  "Thus\n\\begin{align}\na \\label{e_1} \\\\\n- b\n\\end{align}\nby $\\eqref{e_1}$.",
  "| norm | price |\n| - | - |\n| $|x| + \\|y\\|$ | $5 |",
  "`$code$` &lt;b&gt;",
  `${">".repeat(5000)} deep`,
  "w".repeat(3000),
].join("\n\n");

test("a model's text is never markup, an image or a verdict, and an interrupted reply is shown as such and resumed", async () => {
  const { page, server, link, shows, texts, start, say, status, fits, soon } = await memberAtWork(
    [hostile, { text: "Before the kill, in the middle of a sentence", hang: true }, "After the restart."],
    { expected: ["net::ERR_", "status of 503"] },
  );
  await start("Chat", "Start chat", { "First message": "<b>Hello</b>" });
  await page.locator(".turn-end").waitFor();
  const reply = page.locator(".reply");
  expect(await reply.locator("script, img, image, iframe, .badge, .verdict").count()).toBe(0);
  expect(
    await reply.locator("a").evaluateAll((all) => all.map(({ text, href, rel }) => [text, href, rel])),
  ).toEqual([
    ["pictures.invalid", "https://pictures.invalid/a.png", "noreferrer noopener"],
    ["papers.invalid", "https://papers.invalid/1", "noreferrer noopener"],
    ["papers.invalid", "https://known.invalid@papers.invalid/3", "noreferrer noopener"],
    ["https://papers.invalid/4", "https://papers.invalid/4", "noreferrer noopener"],
  ]);
  const text = await reply.textContent();
  for (const kept of [
    "<script>alert(1)</script>",
    '<span class="badge good"',
    "It costs $5 and $6, or $7.",
    "$code$ <b>",
  ])
    expect(text).toContain(kept);
  expect(await texts("h1")).toEqual(["<b>Hello</b>"]);
  expect((await texts(".reply annotation")).slice(-7)).toEqual([
    ...["a_1 * b_1", "a_2 * b_2", " c^2 ", "\na\n- b\n"],
    ...["\\begin{align*}\na \\tag{e\\_1} \\\\\n- b\n\\end{align*}", "\\text{(e\\_1)}"],
    String.raw`\vert{}x\vert{} + \Vert{}y\Vert{}`,
  ]);
  expect((await texts(".reply code")).map((source) => source.slice(0, 6))).toEqual([
    ...["$\\def\\", "$\\begi", "$\\unkn", "$code$"],
  ]);
  const paints = await reply
    .locator(".katex *")
    .evaluateAll((all) => [
      ...new Set(
        all.map((node) => `${getComputedStyle(node).color} ${getComputedStyle(node).backgroundColor}`),
      ),
    ]);
  expect(paints).toHaveLength(1);
  expect((await reply.boundingBox()).height).toBeLessThan(20_000);
  await fits("hostile");

  await say("Again.");
  await page.getByText("Before the kill").waitFor();
  server.process.child.kill("SIGKILL");
  await server.process.ended;
  await page.getByText(/cannot be reached|connection was lost/).waitFor();
  // A server that is starting answers 503, too briefly to be sure that the page meets it.
  const refused = new Set();
  await page.route("**/api/v1/**", (route) => {
    refused.add(new URL(route.request().url()).pathname.split("/").at(-1));
    return route.fulfill({ status: 503, json: { error: { code: "unavailable", message: "starting" } } });
  });
  await server.start(new URL(server.url).port);
  await soon(() => refused.has("events") && refused.has("approvals")).toBe(true);
  await page.unrouteAll({ behavior: "wait" });
  await page.getByText("After the restart.").waitFor();
  await status("idle");
  expect(await texts(".said .prose")).toEqual(["<b>Hello</b>", "Again."]);
  expect(await texts(".note")).toContain("The conversation was interrupted here.");
  await link("2 attempts, 1 interrupted").click();
  await shows(".attempts .badge", ["interrupted", "idle"]);
});

test("a run of 100,000 events draws only its end, and follows only a reader who is there", async () => {
  const { page, member, go, region, button, shows, soon } = await memberAtWork([]);
  const { id } = await member.post("/runs", { kind: "chat", project: "algebra" });
  // The stream is made here, as no model's script gives so many events in a test's time.
  const agent = "chat/agent";
  const turn = (number) => [
    { type: "message", message: number, by: "member one", text: `Question ${number}` },
    { type: "user", agent, text: "" },
    ...Array.from({ length: 46 }, () => ({ type: "text", agent, text: "word " })),
    { type: "text", agent, text: `answer ${number}.` },
    { type: "turn", message: number, patch: "", omitted: [], stop: "answered", usage: { totalTokens: 1 } },
  ];
  const events = [{ type: "status", status: "running", attempt: 1 }];
  const addTurns = (from, to) => {
    for (let number = from; number <= to; number++) events.push(...turn(number));
  };
  addTurns(1, 2000);
  await page.route(`**/runs/${id}/events`, async (route) => {
    const after = Number(route.request().headers()["last-event-id"] ?? 0);
    const at = new Date().toISOString();
    const frames = events
      .slice(after)
      .map(
        (event, index) =>
          `id: ${after + index + 1}\ndata: ${JSON.stringify({ ...event, at, elapsed_seconds: 0 })}\n\n`,
      );
    await route.fulfill({ contentType: "text/event-stream", body: frames.join("") });
  });
  await go(`#/runs/${id}`);

  const conversation = region("Conversation");
  const fromEnd = () => conversation.evaluate((box) => box.scrollHeight - box.clientHeight - box.scrollTop);
  await page.getByText("answer 2000.").waitFor();
  expect(await page.locator("*").count()).toBeLessThan(2000);
  await soon(fromEnd).toBeLessThan(2);

  await conversation.evaluate((box) => box.scrollTo(0, 500));
  await button("Go to the end").waitFor();
  addTurns(2001, 2010);
  await page.getByText("answer 2010.").waitFor();
  expect(await conversation.evaluate((box) => box.scrollTop)).toBe(500);
  await conversation.getByRole("button", { name: /Show earlier/ }).click();
  await page.getByText("answer 1940.").waitFor();

  await button("Go to the end").click();
  addTurns(2011, 2011);
  await shows(".said:nth-last-child(-n + 4) .prose", ["Question 2011"]);
  await soon(fromEnd).toBeLessThan(2);
});
