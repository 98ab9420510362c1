import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { startQuorum } from "../runtime/quorum/index.ts";
import { call, toolsIn } from "./support/chat.ts";
import { descendantsOf, isGuest } from "./support/processes.ts";
import { eventually } from "./support/project.ts";
import {
  approving,
  delegate,
  deliver,
  exec,
  halfRight,
  implementer,
  investigator,
  is,
  mend,
  quorumProject,
  right,
  setChecks,
  together,
  until,
  verifyAndDeliver,
  write,
} from "./support/quorum.ts";
import { when } from "./support/team.ts";

test("a workflow is validated whole, passes results on, leaves the lead free to answer, and stops at a failed step", async () => {
  const workflow = (steps, verify) =>
    call("workflow", { steps: steps.map((workers) => ({ workers })), verify });
  const broken = { status: 400, body: { error: { message: "no" } } };
  const quorum = await quorumProject({
    lead: [
      setChecks(is(1900, "common")),
      together(
        workflow([[investigator()], [implementer("link/a")]]),
        workflow([[investigator()], [implementer("leap.sh")]]),
      ),
      until("The workflow stopped"),
      workflow(
        [[investigator("Rule?"), investigator()], [implementer("leap.sh")], [implementer("leap.sh")]],
        true,
      ),
      until("Which calendar?"),
      together(
        delegate(implementer("leap.sh")),
        call("channel_send", { to: "investigator-2", text: "Gregorian." }),
      ),
      until("could not refute"),
      deliver,
    ],
    "investigator-1": [broken, broken, broken],
    "investigator-2": [
      when(
        () => quorum.bodiesOf("investigator-3").length > 0,
        call("channel_post", { type: "question", text: "Which calendar?", wait: 60 }),
      ),
      "Mind the centuries.",
    ],
    "implementer-2": [write("leap.sh", halfRight), "Half done."],
    "implementer-3": [
      together(exec("true"), write("leap.sh", right), exec("exit"), exec("echo '# Done.' >>leap.sh")),
    ],
    "verifier-1": approving,
  });
  symlinkSync("tests", join(quorum.project, "link"));
  const { status } = await quorum.run();
  expect(quorum.results("lead").slice(1, 3)).toEqual([
    expect.stringContaining("link is a link"),
    expect.stringContaining("Started investigator-1; then implementer-1."),
  ]);
  expect(quorum.bodiesOf("implementer-1")).toEqual([]);
  expect(quorum.told("lead")).toContain("overlaps leap.sh, which implementer-2 has");
  expect(quorum.told("investigator-2")).toContain("The lead says: Gregorian.");
  expect(quorum.told("implementer-3")).toMatch(/Mind the centuries.*Half done/s);
  expect([status, quorum.read("leap.sh")]).toEqual([0, `${right}# Done.\n`]);
});

test("with ptc every agent has run_code alone, and the same rules hold through it", async () => {
  const code = (...replies) =>
    call("run_code", {
      code: replies
        .map(
          ({ calls: [{ name, args }] }) =>
            `await tools.${name}(${JSON.stringify(args)}).catch((e) => console.log(e.code));`,
        )
        .join("\n"),
    });
  const quorum = await quorumProject({
    lead: [
      code(delegate(investigator()), setChecks(is(1900, "common")), setChecks("false")),
      code(delegate(implementer("leap.sh"))),
      until('"from":"implementer-1"'),
      code(call("verify")),
      until("could not refute"),
      code(deliver),
    ],
    "implementer-1": [code(write("test.sh", ""), delegate(investigator()), write("leap.sh", right))],
    "verifier-1": [code(exec("touch built"), ...approving)],
  });
  const { status, result } = await quorum.run(["--preset", "ptc"]);
  expect(new Set(quorum.bodies().flatMap(toolsIn))).toEqual(new Set(["run_code"]));
  expect([quorum.results("lead")[0], quorum.results("implementer-1")[0]]).toEqual([
    "denied\ndenied",
    "denied\nbad_handle",
  ]);
  expect([status, result.changes.length, result.checks.length]).toEqual([0, 1, 2]);
});

test("with shell every agent has a lasting shell and the protocol's tools, and --refactor needs no failing check", async () => {
  const quorum = await quorumProject({
    lead: [
      together(setChecks(is(1900, "common")), setChecks(is(4, "leap"))),
      ...mend.slice(1),
      ...verifyAndDeliver,
    ],
    "implementer-1": [exec("note='# Tidied.'"), exec('echo "$note" >>leap.sh')],
    "verifier-1": approving,
  });
  const { status, result, stderr } = await quorum.run([
    "--preset",
    "shell",
    "--refactor",
    "--test-command",
    "sh test.sh",
    "-q",
  ]);
  const toolsOf = (name) => toolsIn(quorum.bodiesOf(name).at(-1)).sort().join(" ");
  expect(["lead", "implementer-1", "verifier-1"].map(toolsOf)).toEqual([
    "channel_read channel_send delegate deliver exec give_up job verify",
    "channel_post exec job",
    "channel_post counterexample exec job run_checks verdict",
  ]);
  expect(quorum.results("lead")[0]).toContain("your checks must pass on the original tree");
  expect(quorum.read("leap.sh")).toContain("# Tidied.");
  expect([status, stderr, result.checks[0].command]).toEqual([0, "", "sh test.sh"]);
});

test("-q hides the progress, and no warning", async () => {
  const quorum = await quorumProject({ lead: [call("give_up", { why: "Enough." })] });
  rmSync(join(quorum.project, "test.sh"));
  const { stderr } = await quorum.run(["-q"]);
  expect(stderr).toMatch(/^no test command was found[^\n]*\n$/);
});

test("a worker that is killed goes on where it was, and Ctrl-C ends it as not verified, with the changes that are left", async () => {
  const quorum = await quorumProject({
    lead: [mend[0], delegate(implementer("leap.sh", "unused.sh"))],
    "implementer-1": [
      { text: "Thinking", hang: true },
      write("leap.sh", right),
      { text: "Thinking", hang: true },
    ],
  });
  const started = quorum.start(["--json"]);
  await eventually(() => expect(quorum.bodiesOf("implementer-1")).toHaveLength(1));
  for (const pid of descendantsOf(started.child.pid).filter(isGuest)) process.kill(Number(pid), "SIGKILL");
  await eventually(() => expect(quorum.bodiesOf("implementer-1")).toHaveLength(3));
  expect(quorum.told("implementer-1")).toMatch(/Mend leap.sh.*Your turn was cut short/s);
  started.child.kill("SIGINT");
  const { status, result } = await quorum.finish(started);
  expect([status, result.stop, result.changes]).toEqual([
    1,
    "stopped",
    [{ path: "leap.sh", how: "changed" }],
  ]);
});

test("a lead that only claims success, and a budget that runs out, end as not verified", async () => {
  const talker = await quorumProject({ lead: ["All done and verified."] });
  const { status, stdout } = await talker.start().ended;
  expect(status).toBe(1);
  expect(stdout).toMatch(
    /The project is as it was.\nnot verified: the lead ended without finishing the work\n$/,
  );

  const spender = await quorumProject({
    lead: mend,
    "implementer-1": [{ ...write("leap.sh", right), usage: { input: 200_000, output: 1 } }],
  });
  const { result } = await spender.run(["--max-tokens", "200000"]);
  expect(result).toMatchObject({ ok: false, stop: "exhausted", changes: [{ path: "leap.sh" }] });
});

test("the settings' ask and disabled tools hold for the checks too, and bad usage is refused before any model is asked", async () => {
  const quorum = await quorumProject({}, { settings: { ask: { shell: ["changes"] } } });
  const { result, records } = await quorum.run();
  expect(result).toMatchObject({ stop: "failed", reason: expect.stringContaining("approv") });
  expect(records.filter(({ op }) => op === "exec").map(({ decision }) => decision)).toEqual(["ask"]);

  async function refusal(settings, ...args) {
    quorum.setSettings(settings);
    const { status, stderr } = await quorum.start(args).ended;
    expect(status).toBe(2);
    return stderr;
  }
  expect(await refusal({ tools: { exec: false } })).toContain("turns exec off");
  expect(await refusal({ tools: { run_code: false } }, "--preset", "ptc")).toContain("needs run_code");
  expect(await refusal({}, "--check", " ")).toContain("a command cannot be empty");
  expect(await refusal({}, "--test-command", "no-such-runner")).toContain('"toolchains" in the settings');
  const printed = JSON.parse((await quorum.start(["--print-config"]).ended).stdout);
  expect(printed.start[0].grants["front-exec"].ops).toEqual(["exec"]);
  expect(quorum.bodies()).toEqual([]);
});

test("a caller gets events, a status and approvals, and an edit at the moment of delivery voids it", async () => {
  const quorum = await quorumProject(
    {
      lead: [...mend, ...verifyAndDeliver],
      "implementer-1": [write("leap.sh", right)],
      "verifier-1": approving,
    },
    { settings: { ask: { files: ["changes"] } } },
  );
  vi.stubEnv("XDG_CONFIG_HOME", quorum.env.XDG_CONFIG_HOME);
  const [stages, asked] = [[], []];
  const started = startQuorum("Mend leap.sh.", {
    ...{ project: quorum.project, stateDir: quorum.state, baseUrl: quorum.server.url, model: "scripted" },
    onApproval: async ({ op }) => asked.push(op) > 0,
    onEvent({ type, text }) {
      if (type === "ran") stages.push(started.status().stage.split(":")[0]);
      if (type === "tool_result" && text === "Delivered.") writeFileSync(join(quorum.project, "late"), "");
    },
  });
  expect(await started.result).toMatchObject({ verified: false, stop: "voided" });
  expect([...new Set(stages)]).toEqual(["writing checks", "verification 1 of 4"]);
  expect(asked).toEqual(["exec", "exec", "write", "exec", "exec", "exec"]);
});
