/** The limits of the command line, the teams, `ask` and `math`: each at its stated value, and one past it. */
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createProgress } from "../cli/progress.ts";
import { createElicitations } from "../cli/tools/elicitation.ts";
import { newWork } from "../runtime/ask/context.ts";
import { answerQuestion } from "../runtime/ask/index.ts";
import { extract } from "../runtime/ask/stages/extract.ts";
import { plan } from "../runtime/ask/stages/plan.ts";
import { requirePrompt } from "../runtime/conversation/index.ts";
import { planQuorum } from "../runtime/quorum/plan.ts";
import { carryOut, createWorkers } from "../runtime/quorum/workers.ts";
import { createChannel } from "../runtime/team/channel.ts";
import { textSchema } from "../runtime/team/channel-tools.ts";
import { lead } from "../runtime/team/lead.ts";
import { boardTools } from "../runtime/ultramath/board.ts";
import { directionTools } from "../runtime/ultramath/directions.ts";
import { readProblem } from "../runtime/ultramath/problem.ts";
import { newSetup } from "../runtime/ultramath/setup.ts";
import { requireLegible } from "../services/lean/plain.ts";
import { runOperatorTool } from "../services/math/algebra/index.ts";
import { mathTools } from "../services/math/interface.ts";
import { expression } from "../services/math/syntax.ts";
import { temporaryFolder } from "./support/project.ts";

const text = (length) => "x".repeat(length);
const { signal } = new AbortController();
const ignore = () => {};
const mathInput = (tool, input) => mathTools[tool].input(expression).parse(input);

function fakeTime() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
}

/** The input is judged before the project is, so this refusal means that it was taken. */
const takenBy = (start) =>
  start({ project: join(temporaryFolder(), "absent") }).catch((error) => {
    if (!error.message.includes("absent")) throw error;
  });

function admit(...counts) {
  const workers = createWorkers({}, {}, { reserve: ignore });
  workers.admit(counts.map((count) => Array(count).fill({ role: "investigator", task: "Look." })));
}

function postEntries(count) {
  const context = { state: { entries: [], setup: {} }, team: { channel: createChannel() } };
  const save = (_, entry) => context.state.entries.push(entry);
  const { board_post } = boardTools({ ...context, save, tellMembers: ignore });
  for (let at = 0; at < count; at++) board_post.run({ kind: "lemma", text: "So." }, "member-1");
}

test.each([
  ["a prompt's bytes as JSON", 2 << 20, (n) => requirePrompt(text(n - 2)), "the prompt is over"],
  ["a question", 20_000, (n) => takenBy((options) => answerQuestion(text(n), options)), "over 20000"],
  ["a quorum's task", 100_000, (n) => takenBy((options) => planQuorum(text(n), options)), "at most 100000"],
  ["its rounds", 100, (rounds) => takenBy((options) => planQuorum("Go.", { ...options, rounds })), "rounds"],
  ["its workers at once", 8, (n) => admit(n), "at most 8 workers"],
  ["its workers in all", 64, (n) => admit(...Array(n).fill(1)), "at most 64 workers"],
  ["a message", 8000, (n) => textSchema.parse(text(n)), "8000"],
  ["a problem", 200_000, (n) => readProblem({ text: text(n) }), "over 200000"],
  ["members", 32, (members) => newSetup("/project", { members }), "at most 32"],
  ["a member's entries", 200, postEntries, "200 entries"],
  ["a member's statement", 20_000, (n) => requireLegible(text(n)), "over 20000"],
  ["an expression", 20_000, (n) => expression.parse(`${"x".padEnd(n - 2)}+1`), "20000"],
  ["digits", 100, (digits) => mathInput("numeric", { expression: "pi", digits }), "100"],
  [
    "twice a spin",
    40,
    (n) => runOperatorTool("operator", mathInput("operator", { expression: "S_z", spins: { S: `${n}/2` } })),
    "… 20",
  ],
])("%s may be %i, and no more", async (_, most, attempt, refusal) => {
  await attempt(most);
  await expect(async () => attempt(most + 1)).rejects.toThrow(refusal);
});

test.each([
  ["a worker", (seat) => carryOut(seat, "Go.", signal), "failed"],
  ["a lead", (seat, leading) => lead(seat, createChannel(), { ...leading, opening: "Go." }), "failed"],
  [
    "an idle lead",
    (seat, leading) => lead(seat, createChannel(), { ...leading, opening: "Go." }),
    "answered",
  ],
])("%s gets three turns in a row that come to nothing, and no fourth", async (_, drive, stop) => {
  const prompt = vi.fn(async () => ({ stop, answer: "", error: "it broke" }));
  await drive({ name: "a", prompt }, { signal, othersAreWorking: () => false, reminder: () => "Go on." });
  expect(prompt).toHaveBeenCalledTimes(3);
});

test("a member may try again after five refused directions, and not after six", async () => {
  const direction = "induction on n";
  const seats = [{ name: "coordinator" }, { name: "member-1", direction }, { name: "member-2" }];
  const state = { seats, setup: { problem: { text: "Why?" } } };
  const { board_register } = directionTools({ state, team: { notice: ignore } }).tools;
  const ends = [];
  while (ends.length < 6) ends.push((await board_register.run({ direction }, "member-2", { signal })).ends);
  expect(ends).toEqual([false, false, false, false, false, true]);
});

test("80 claims are checked, with up to three calls each", async () => {
  const work = newWork("Why?", "en");
  work.answer = Array(81).fill("$a = b$").join(" and ");
  const checksFor = (claim, count) => Array(count).fill({ claim, tool: "t", arguments: [], note: "" });
  const reply = {
    claims: [],
    checks: [...checksFor("c80", 3), ...checksFor("c79", 4), ...checksFor("c81", 1)],
  };
  const calls = { catalogue: "", names: ["t"], evidence: [] };
  const context = { work, calls, crew: { structured: async () => ({ reply }) } };
  await extract(context);
  await plan(context);
  expect(work.findings.claims.slice(78).map(({ planned, reason }) => [planned.length, reason])).toEqual([
    [0, "the plan has over 3 calls"],
    [3, undefined],
    [0, "only the first 80 claims are checked"],
  ]);
});

test("a process gets 300 lines of progress, and then 10 a second", () => {
  fakeTime();
  const write = vi.fn();
  const { onLog } = createProgress(Object.assign(Object.create(process.stderr), { write }));
  onLog("a", "line\n".repeat(301));
  expect(write).toHaveBeenCalledTimes(300);
  vi.advanceTimersByTime(1000);
  onLog("a", "line\n".repeat(11));
  expect(write).toHaveBeenCalledTimes(310);
});

test.each([
  [599_999, true],
  [600_000, false],
])("an MCP client's yes after %i ms counts: %s", async (ms, counts) => {
  fakeTime();
  const { begin, ask, resume } = createElicitations();
  const approval = { process: "a", service: "s", op: "o", target: "t", lent: [], onBehalfOf: [], signal };
  const verdict = ask(approval);
  const { question } = await begin({}, () => verdict, signal);
  vi.advanceTimersByTime(ms);
  await resume(question.requestState, { approval: { action: "accept", content: { allow: true } } }, signal);
  expect(await verdict).toBe(counts);
});

test("a question that has lapsed is not put to the MCP client again with another call", async () => {
  fakeTime();
  const { begin, ask } = createElicitations();
  const verdict = ask({ process: "a", service: "s", op: "o", target: "t", lent: [], onBehalfOf: [], signal });
  await begin({}, () => verdict, signal);
  const work = Promise.withResolvers();
  const other = begin({}, () => work.promise, signal);
  vi.advanceTimersByTime(600_000);
  work.resolve("done");
  expect([await verdict, await other]).toEqual([false, { outcome: "done" }]);
});
