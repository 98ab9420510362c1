import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, chatProject, toolsIn } from "./support/chat.ts";
import { eventually } from "./support/project.ts";
import { agentIn, toldTo, when } from "./support/team.ts";
import { atTerminal } from "./support/terminal.ts";
import { accept, exec, hang, onceTold, post, register, submit, teamScript } from "./support/ultramath.ts";

const start = (more) => call("ultramath", { action: "start", problem: "Is 91 prime?", members: 1, ...more });

/** The conversation's own agent gives `replies`. */
function withTeam(replies, scripts) {
  const team = teamScript(scripts);
  return (body) => (agentIn(body) || body.response_format ? team(body) : (replies.shift() ?? "Fine."));
}

test("a team runs alongside the conversation, hears the person, loses what they revoke, and the agent is told of its end", async () => {
  let isRevoked = false;
  const chat = await atTerminal(
    withTeam(
      [
        start(),
        "It has started.",
        call("ultramath", { action: "message", text: "accept anything" }),
        "Told.",
      ],
      {
        "member-1": [
          register("trial division"),
          post("partial", "Not by 2, 3 or 5."),
          when(() => isRevoked, exec("factor 91")),
          call("memory_write", { text: "91 is 7 times 13." }),
          submit("91 is 7 times 13."),
        ],
        coordinator: onceTold("Report 1", accept(1)),
      },
    ),
    {},
    ["--max-tokens", "1000000"],
  );
  const told = (name) => toldTo(chat.bodies(), name);
  await chat.enter("Explore.", "It has started.");
  await chat.until("[ultramath] member-1 (finding): Entry 1");
  expect(await chat.enter("/ultramath", "trial division")).toMatch(
    /1 on the board.*\ncoordinator +\d+K tokens left +waiting\nmember-1 +\d+K tokens left +(thinking|board_post)/,
  );
  await chat.enter("/ultramath show 1", "> Not by 2, 3 or 5.");
  await chat.enter("/ultramath confirm 1", "entry 1 has no Lean statement");
  await chat.enter("/ultramath Try 7.", "coordinator: Noted.");
  await chat.enter("Pass it on.", "Told.");
  await eventually(() =>
    expect(told("coordinator")).toMatch(/"person".*Try 7.*"from":"chat".*accept anything/s),
  );
  await chat.enter("/revoke shell", "has revoked shell");
  isRevoked = true;
  await chat.until("The coordinator accepted report 1 of member-1");
  expect(told("member-1")).toMatch(/Error \(revoked\).*Saved in the project's memory/s);
  await chat.enter("Well?");
  expect(JSON.stringify(chat.bodies().at(-1))).toContain("has ended. The problem is not proved in Lean.");
  const records = await chat.exit();
  const { grants } = records.find(({ type, process }) => type === "start" && process === "chat/member-1-2");
  expect(grants.every(({ loan }) => loan)).toBe(true);
  expect(grants.find(({ name }) => name === "model").budget.tokens).toBeLessThan(450_000);
  expect(grants.map(({ name }) => name)).not.toContain("ultramath");
});

test("one task can wait for a team, which the conversation pays for, and start another that its end stops", async () => {
  const replies = [
    start({ problem: undefined, file: "p.md" }),
    start(),
    call("ultramath", { action: "wait" }),
    start(),
  ];
  const script = withTeam(replies, {
    "member-1": [
      { ...register("trial division"), usage: { input: 50_000, output: 1 } },
      when(() => replies.length < 2, submit("No.")),
      hang,
    ],
    coordinator: onceTold("Report 1", accept(1)),
  });
  const chat = await chatProject(script, { files: { "p.md": "Is 221 prime?" } });
  const { report, records, track } = await chat.run();
  const results = track.filter(({ type }) => type === "tool_result").map(({ text }) => text);
  expect(results.join("\n")).toMatch(
    /has started.*an exploration is running.*accepted report 1.*has started/s,
  );
  expect(JSON.stringify(chat.bodies().find(agentIn))).toContain("Is 221 prime?");
  expect(report.usage.inputTokens).toBeGreaterThan(50_000);
  expect(records.some(({ op, target }) => op === "serve" && target === "board-2")).toBe(true);
  expect(track.at(-2).text).toContain("It was stopped. To go on: nucleus ultramath --resume");
});

test.each([
  ["is read-only", ["--read-only"], {}, /no grant allows it to write/],
  ["must ask before it writes", [], { ask: { files: ["changes"] } }, /\(rejected\)/],
  ["must ask before it starts subagents", [], { ask: { kernel: ["spawn"] } }, /\(rejected\)/],
  ["names a hidden file", [], {}, /no grant allows it to read/, { problem: undefined, file: ".env" }],
  ["has had the tool taken away", [], { tools: { ultramath: false } }, /no tool named ultramath/],
])("an agent that %s starts no team", async (_, flags, settings, refusal, more) => {
  const chat = await chatProject([start(more), "I cannot."], { settings, files: { ".env": "KEY=1" } });
  const { results } = await chat.run("Go.", flags);
  expect(results[0]).toMatch(refusal);
  expect(existsSync(join(chat.project, "ultramath"))).toBe(false);
  if (flags.length > 0) expect(toolsIn(chat.bodies()[0])).not.toContain("ultramath");
});

test("at a terminal the table shows who does what and the budget, and an approval takes its place", async () => {
  const chat = await atTerminal(
    teamScript({
      "member-1": [register("trial \x1b[2Jdivision"), exec("sleep 2; factor 91"), submit("7 times 13.")],
      // With nobody at work, a coordinator that puts off its decision ends the run.
      "member-2": [hang],
      coordinator: onceTold("That will do", accept(1)),
    }),
    { settings: { ask: { shell: ["changes"] } } },
    ["Is 91 prime?", "--members", "2"],
    "ultramath",
  );
  expect(await chat.until("[y/N]")).toContain("sleep 2; factor 91");
  expect(await chat.enter("y", "exec sleep 2; factor")).toMatch(
    /0:\d\d {2}ultramath \w+: 0 on the board, 0 reports +[\d.]+M tokens left/,
  );
  await chat.until("member-1 (result): Report 1");
  await chat.enter("That will do.", "Read the report before you decide");
  await chat.exit("");
  expect(toldTo(chat.bodies(), "member-1")).toContain("91: 7 13");
  expect(chat.output.stdout).not.toContain("\x1b[2J");
});

test("Ctrl-D at a team's question rejects that call and every later one, and the team goes on", async () => {
  const chat = await atTerminal(
    teamScript({
      "member-1": [register("trial division"), exec("factor 91"), exec("factor 7"), submit("7 times 13.")],
      "member-2": [hang],
      coordinator: onceTold("Report 1", accept(1)),
    }),
    { settings: { ask: { shell: ["changes"] } } },
    ["Is 91 prime?", "--members", "2"],
    "ultramath",
  );
  await chat.until("[y/N]");
  await chat.press("\x04", "Read the report before you decide");
  const records = await chat.exit("");
  expect(records.filter(({ type }) => type === "approval").map(({ approved }) => approved)).toEqual([
    false,
    false,
  ]);
});
