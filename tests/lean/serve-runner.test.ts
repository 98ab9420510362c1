import { expect, test } from "vitest";
import { eventually } from "../support/project.ts";
import { diagonal, diagonalProof, fenced } from "../support/prove.ts";
import { runnerProject } from "../support/runner.ts";
import { hang, teamScript } from "../support/ultramath.ts";

test("a hosted search shows its tree as it grows, names who stopped it, and goes on in a later attempt", async () => {
  let reply = hang;
  const project = await runnerProject(() => reply, { files: { "my problems/d.lean": `\ufeff${diagonal}` } });
  const request = { kind: "prove", file: "my problems/d.lean" };
  const first = project.attempt(request);
  await eventually(() => expect(project.bodies()).not.toEqual([]));
  await first.next("view", ({ view }) => view.tree[0]?.status === "open");
  expect(await first.stop("member two")).toMatchObject({ how: "stopped", result: { stop: "stopped" } });
  const records = first.records();
  expect(records[0]).toMatchObject({ process: "prove", args: { person: "member one" } });
  expect(records).toContainEqual(expect.objectContaining({ process: "prove", by: "member two" }));

  reply = fenced(diagonalProof);
  const second = project.attempt(request, { allowance: 90_000 });
  expect(await second.ended()).toMatchObject({
    ...{ how: "finished", ok: true },
    result: { kind: "prove", proof: expect.stringContaining("congrFun") },
  });
  expect(second.events("notice")[0].text).toContain("resuming");
  expect(second.records()[0].grants).toContainEqual(expect.objectContaining({ budget: { tokens: 90_000 } }));
  expect(second.all("view").at(-1).view.tree).toMatchObject([{ status: "proved" }]);
});

test("a hosted exploration takes the person's statement, and its verifier's run is listed and sealed too", async () => {
  const files = { "problem.md": "Show the diagonal lemma.\r\n", "statement.lean": diagonal };
  const project = await runnerProject(teamScript({}), { files });
  const run = project.attempt({
    kind: "ultramath",
    file: "problem.md",
    statement: "statement.lean",
    members: 1,
  });
  expect((await run.next("view")).view.target).toMatchObject({
    by: "member one",
    statement: { theorem: "diagonal" },
  });
  expect(run.all("ready")).toMatchObject([{ title: "Show the diagonal lemma." }]);
  expect((await run.call("tree")).value.kernels).toHaveLength(2);
  await run.stop();
  expect([0, 1].map((index) => run.records(index)[0].args.person)).toEqual(["member one", "member one"]);
});
