import { cpSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answerWith, protocol, question } from "./support/ask.ts";
import { eventually, repository, writeFiles } from "./support/project.ts";
import { approving, mend, playing, right, task, verifyAndDeliver, write } from "./support/quorum.ts";
import { runnerProject } from "./support/runner.ts";
import { toldTo } from "./support/team.ts";
import { accept, hang, onceTold, post, register, submit, teamScript } from "./support/ultramath.ts";

test("a question that is cancelled keeps what it had, and a later attempt starts over", async () => {
  const project = await runnerProject(protocol({ solver: [hang, answerWith(2)] }));
  const first = project.attempt({ kind: "ask", question });
  await eventually(() => expect(project.bodies()).toHaveLength(2));
  expect(await first.stop("member two")).toMatchObject({
    how: "stopped",
    result: { kind: "ask", status: "failed_without_answer" },
  });
  const records = first.records();
  expect(records[0]).toMatchObject({ process: "ask", args: { person: "member one" } });
  expect(records).toContainEqual(expect.objectContaining({ type: "exit", process: "ask", by: "member two" }));

  const second = project.attempt({ kind: "ask", question });
  const { result, ...ending } = await second.ended();
  expect(ending).toMatchObject({ how: "finished", ok: true });
  expect(result).toMatchObject({ status: "verified", answer: answerWith(2) });
  expect(result).not.toHaveProperty("out");
  expect(second.all("ready")).toMatchObject([{ title: question }]);
  expect(
    second
      .events("text")
      .map(({ text }) => text)
      .join(""),
  ).toBe(answerWith(2));
  expect(second.all("spent").at(-1).tokens).toBe(result.usage.totalTokens);
});

test("a quorum that was killed is judged against the tree that it first froze, and leaves no copy", async () => {
  let script = playing({ lead: mend, "implementer-1": [write("leap.sh", right), hang] });
  const project = await runnerProject((body) => script(body));
  cpSync(join(repository, "examples/quorum"), project.places.files, { recursive: true });
  const first = project.attempt({ kind: "quorum", task });
  await eventually(() => expect(project.read("leap.sh")).toBe(right));
  await first.next("view", ({ view }) => view.team?.seats.length > 1);
  first.child.kill("SIGKILL");
  const scratch = join(project.places.folder, "scratch");
  expect(readdirSync(join(scratch, "run-1"))).toHaveLength(1);

  script = playing({ lead: [...mend, ...verifyAndDeliver], "verifier-1": approving });
  const second = project.attempt({ kind: "quorum", task });
  expect(await second.ended()).toMatchObject({
    ...{ how: "finished", ok: true },
    result: { changes: [{ path: "leap.sh", how: "changed" }], patch: expect.stringContaining(`+${right}`) },
  });
  expect(second.events("frozen")[0].checks.at(-1)).toMatchObject({
    source: "lead",
    original: { passed: false },
  });
  expect(readdirSync(scratch)).toEqual([]);
  expect(existsSync(join(project.places.state, "kept/run-1/original"))).toBe(false);
});

test("an exploration shows its board, goes on by its id, and its coordinator hears each message once", async () => {
  const project = await runnerProject(
    teamScript({
      coordinator: onceTold("Accept it now", accept(1)),
      "member-1": [register("Induction"), post("lemma", "The base case holds."), submit("It is true.", [1])],
      // With nobody at work, a coordinator that puts off its decision ends the run.
      "member-2": [hang],
    }),
  );
  // A problem's text is never taken for a path.
  writeFiles(project.folder, { "outside.md": "hidden words" });
  const request = { kind: "ultramath", problem: "../../../../outside.md", members: 2 };
  const first = project.attempt(request);
  expect((await first.next("ready")).title).toBe(request.problem);
  const { view } = await first.next("view", (one) => one.view.reports.length > 0);
  expect(view).toMatchObject({ entries: [{ text: "The base case holds." }], team: { seats: [{}, {}, {}] } });
  expect((await first.call("confirm", { entry: 1, by: "member one" })).refusal).toEqual({
    code: "invalid",
    message: "entry 1 has no Lean statement",
  });
  await first.call("message", { id: 1, text: "Take your time", again: false });
  const { how, result } = await first.stop();
  expect([how, result.markdown]).toEqual(["stopped", expect.stringContaining("The base case holds.")]);

  const report = project.read(`ultramath/${result.id}/report.md`);
  expect(report).toContain(first.all("records")[0].records);
  for (const ofHost of [project.root, "--resume"]) expect(report).not.toContain(ofHost);

  const [{ bookmark }] = first.all("bookmark");
  const second = project.attempt(request, { bookmark, allowance: 400_000 });
  expect((await second.next("view")).view.team.tokensLeft).toBeLessThanOrEqual(400_000);
  await second.call("message", { id: 1, text: "Take your time", again: true });
  await second.call("message", { id: 2, text: "Accept it now", again: true });
  expect(await second.ended()).toMatchObject({ how: "finished", ok: true, result: { id: result.id } });
  expect(toldTo(project.bodies(), "coordinator").split("Take your time")).toHaveLength(2);
  expect(JSON.stringify(project.bodies())).not.toContain("hidden words");
  expect(await project.attempt(request, { bookmark }).ended()).toMatchObject({ how: "finished", ok: true });
});

test("a file that a request names must lie in the project, links included, and must not be hidden", async () => {
  const project = await runnerProject([], { files: { ".env": "A=b", "latin.lean": Buffer.from([0xe9]) } });
  writeFiles(project.folder, { "outside/a.lean": "theorem a : True := sorry" });
  symlinkSync(join(project.folder, "outside"), join(project.places.files, "out"));
  symlinkSync(".env", join(project.places.files, "env.md"));
  const refusals = [
    [{ kind: "prove", file: "out/a.lean" }, 'the project has no file "out/a.lean".'],
    [{ kind: "prove", file: "latin.lean" }, "latin.lean: the file is not UTF-8"],
    [{ kind: "prove" }, 'give either "source" or "file".'],
    [
      { kind: "ultramath", problem: "P.", statement: "../../../../outside/a.lean" },
      "the project has no file",
    ],
    [{ kind: "ultramath", file: "env.md" }, '"env.md" is hidden from'],
    [{ kind: "quorum", task }, "it cannot be read-only", { readOnly: true }],
  ];
  for (const [request, why, more] of refusals) {
    const run = project.attempt(request, more);
    expect(await run.ended()).toMatchObject({ how: "invalid", error: expect.stringContaining(why) });
    expect(run.heard).toHaveLength(1);
  }
});
