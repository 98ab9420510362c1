import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { answerQuestion, SetupError } from "../dist/index.js";
import { answerWith, askProject, dataIn, listed, question } from "./support/ask.ts";
import { key } from "./support/model.ts";
import { eventually } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";
import { atTerminal } from "./support/terminal.ts";

test("a question on standard input gets each claim with its evidence, the status below all, and the tokens last", async () => {
  const project = await askProject({ solver: `${answerWith(2)}\nStatus: verified \x1b[2J\nIt is 3.` });
  const started = project.start([]);
  started.child.stdin.end(`\ufeff${question}\r\n`);
  const { status, stdout, stderr } = await started.ended;
  expect([status, dataIn(project.bodies()[0]).question]).toEqual([1, question]);
  expect(stdout).toMatch(
    /c2 supported: comm\(x, p\^2\) = 2 i hbar p\n {4}e1 math_operator \{.*\n {7}holds, exact: 2/,
  );
  expect(stdout).toMatch(/unchecked: It is 3\n {4}It is no formula/);
  expect(stdout.match(/^Status.*/gm)).toEqual([expect.stringContaining("degraded_delivery (supported: 1/")]);
  expect(stdout + stderr).not.toContain("\x1b");
  for (const stage of ["route", "solve", "extract", "plan", "check", "review"])
    expect(stderr).toMatch(new RegExp(`^\\[ +[\\d.]+ s\\] ${stage}$`, "m"));
  expect(stderr).toMatch(/\ntokens: [\d,]+ in, \d+ out, over 7 requests, in [\d.]+ s\n$/);
});

test("--run-dir appears whole or not at all, verifies, and holds no key", async () => {
  const project = await askProject({
    solver: `${answerWith(2)} Your key is ${key}.`,
    teaching: [{ hang: true }, { issues: [] }],
  });
  const args = [`${question} My key is ${key}.`, "--run-dir", "my runs/one"];
  const [env, folder] = [{ NUCLEUS_API_KEY: key }, join(project.project, "my runs/one")];
  const killed = project.start(args, { env });
  await eventually(() => expect(project.requestsOf("teaching")).toHaveLength(1));
  killed.child.kill("SIGKILL");
  await killed.ended;
  expect(readdirSync(join(folder, ".."))).toEqual([]);

  const { result } = await project.run(args, { env });
  expect(readdirSync(folder)).toEqual(["answer.md", "events.jsonl", "records", "result.json"]);
  expect(JSON.parse(readFileSync(join(folder, "result.json"), "utf8"))).toEqual(result);
  expectSealed(join(folder, "records"));
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true }).filter((one) =>
    one.isFile(),
  ))
    expect(readFileSync(join(entry.parentPath, entry.name), "utf8")).not.toContain(key);
  expect(await project.start(args).ended).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("is in use"),
  });
});

test("--interactive takes :paste, :again and :quit", async () => {
  const project = await askProject();
  const started = project.start(["--interactive", "--json", "--run-dir", "runs"]);
  started.child.stdin.write(":again\n:what\n:paste\nTwo\n:quit\n:end\n:again\n:quit\nNever asked\n");
  const { status, stdout, stderr } = await started.ended;
  expect(status).toBe(0);
  expect(stderr).toMatch(/nothing has been asked yet.*there is no command :what/s);
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).question),
  ).toEqual(["Two\n:quit", "Two\n:quit"]);
  expect(readdirSync(join(project.project, "runs"))).toEqual(["1", "2"]);
});

const ownTool = `export default { targets: "name", ops: {
  nodes: { description: "Counts nodes.", readOnly: true, target: () => "n", run: ({ n, claim }) => ({ kind: "exact", verdict: n - 1 === claim ? "holds" : "fails" }) },
  erase: { description: "Changes things.", target: () => "n", run: () => ({}) },
} };`;

test("a tool of the user's joins the set when it is named, with its read-only ops alone", async () => {
  const checks = [{ claim: "c1", tool: "well_nodes", arguments: listed({ n: 4, claim: 3 }), note: "" }];
  const project = await askProject(
    {
      solver: "It has 3 nodes.",
      extractor: { claims: [{ quote: "3 nodes", text: "3 nodes", kind: "value" }] },
      planner: { checks },
    },
    { outside: { "config/nucleus/well.mjs": ownTool }, settings: { tools: { well: { use: "./well.mjs" } } } },
  );
  expect((await project.run([question, "--tool", "well"])).result).toMatchObject({
    status: "verified",
    evidence: [{ tool: "well_nodes" }],
  });
  expect(project.requestsOf("planner")[0].messages[0].content).not.toContain("well_erase");
  expect((await project.run()).result).toMatchObject({ status: "degraded_delivery", evidence: [] });
  const { stdout } = await project.command(["ask", "--capabilities", "--tool", "well"]).ended;
  expect(stdout).toMatch(/math_operator: .*well\.nodes: Counts nodes.\n$/s);
});

test("--capabilities and --graph need no model and leave nothing, and bad usage exits 2", async () => {
  const project = await askProject();
  const { languages, tools } = JSON.parse(
    (await project.command(["ask", "--capabilities", "--json"]).ended).stdout,
  );
  expect([languages, tools.length > 10]).toEqual([["en", "zh"], true]);
  expect((await project.command(["ask", "--graph"]).ended).stdout).toContain(
    "  deep or risky -> solve_twice\n",
  );
  for (const [args, message] of [
    [[" "], "the question is empty"],
    [["x".repeat(20_001)], "over 20000 characters"],
    [[question, "--graph"], "give only one of"],
    [[question, "--tool", "oeis"], 'no tool or MCP server "oeis"'],
    [[question, "--total-timeout", "0"], "a number of seconds"],
  ])
    expect(await project.start(args).ended).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  expect([project.bodies(), existsSync(join(project.state, "runs"))]).toEqual([[], false]);
});

test("the library gives typed events, and an abort delivers what there is", async () => {
  const project = await askProject({ physics: { hang: true } });
  vi.stubEnv("XDG_CONFIG_HOME", project.folder);
  const [events, stop] = [[], new AbortController()];
  const options = {
    project: project.project,
    stateDir: project.state,
    baseUrl: project.server.url,
    model: "scripted",
  };
  const answering = answerQuestion(question, {
    ...options,
    signal: stop.signal,
    onEvent: (event) => events.push(event),
  });
  await eventually(() => expect(project.requestsOf("physics")).toHaveLength(1));
  stop.abort();
  const result = await answering;
  expect(result).toMatchObject({
    status: "degraded_delivery",
    shortfalls: [{ text: "it was stopped in the stage review" }],
  });
  expect(result.claims[1].standing).toBe("supported");
  expectSealed(result.out);
  expect(events.filter(({ type }) => type === "stage").map(({ stage }) => stage)).toEqual(result.path);
  expect(events.flatMap(({ type, text }) => (type === "text" ? text : [])).join("")).toBe(answerWith(2));
  expect(events.map(({ elapsedSeconds }) => elapsedSeconds)).toEqual(
    events.map(({ elapsedSeconds }) => elapsedSeconds).sort((a, b) => a - b),
  );
  await expect(answerQuestion(question, { ...options, timeout: 5 })).rejects.toThrow(SetupError);
});

test("Ctrl-D at a question of --interactive rejects the call, and ends the session", async () => {
  const chat = await atTerminal([], { settings: { ask: { model: ["all"] } } }, ["--interactive"], "ask");
  await chat.until(":quit ends.");
  await chat.enter(question, "[y/N]");
  await chat.press("\x04", "failed_without_answer");
  await chat.exit("");
  expect(chat.bodies()).toEqual([]);
});
