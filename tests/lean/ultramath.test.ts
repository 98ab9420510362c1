import { dirname } from "node:path";
import { expect, test } from "vitest";
import { call } from "../support/chat.ts";
import { eventually, nucleus } from "../support/project.ts";
import { expectSealed } from "../support/records.ts";
import { when } from "../support/team.ts";
import { accept, onceTold, register, sectionOf, submit, ultramathProject } from "../support/ultramath.ts";

const definition = "def odds : Nat → Nat\n  | 0 => 0\n  | n + 1 => odds n + (2 * n + 1)\n\n";
const fileOf = (statement, proof = "sorry") => `${definition}theorem square ${statement} := ${proof}\n`;
const [whole, oneCase] = ["(n : Nat) : odds n = n * n", ": odds 3 = 9"];
const files = {
  "whole.lean": fileOf(whole),
  "whole.proof.lean": fileOf(whole, "by induction n <;> grind [odds]"),
  "case.lean": fileOf(oneCase),
  "case.proof.lean": fileOf(oneCase, "by decide"),
  "axiom.proof.lean": `axiom cheat : False\n${fileOf(whole, "cheat.elim")}`,
  "notation.lean": 'notation "Goldbach" => True\ntheorem square : Goldbach := sorry\n',
};
const at = (name) => name && `../../../${name}.lean`;
const lean = (statement, proof, more) =>
  call("board_lean", {
    text: "This proves the whole problem.",
    statement: at(statement),
    proof: at(proof),
    ...more,
  });
const flags = ["The first n odd numbers add up to a square.", "--members", "1", "--out", "run"];

test("only the verifier marks an entry, beside its definitions, and the problem is proved only once the person confirms it", async () => {
  const team = await ultramathProject(
    {
      "member-1": [
        register("induction"),
        ...[
          lean("whole", "whole"),
          lean("whole", "axiom.proof"),
          lean("whole", "case.proof"),
          lean("notation"),
        ],
        ...[
          lean(undefined, "whole.proof"),
          lean("case", "case.proof"),
          lean("whole"),
          lean(undefined, "whole.proof", { of: 2 }),
        ],
        submit("It is proved.", [1, 2, 3]),
      ],
      coordinator: onceTold("Report 1", call("board_read", { id: 3 }), accept(1)),
    },
    { files },
  );
  const { outcome, report, stderr } = await team.run(flags);
  const told = team.told("member-1");
  expect(told.match(/Not posted, since Lean rejects the proof/g)).toHaveLength(3);
  expect(told).toMatch(/Error \(invalid\).*notation.*the problem has no Lean statement/s);
  expect(outcome).toMatchObject({ stop: "accepted", proved: false });
  expect([outcome.warning, stderr]).toEqual(Array(2).fill(expect.stringContaining("soundness bugs")));
  expect(outcome.verified.map(({ entry, statement }) => [entry, statement])).toEqual([
    [1, files["case.lean"]],
    [3, files["whole.lean"]],
  ]);
  expect(team.told("coordinator")).toContain(
    JSON.stringify({ status: "Lean-verified", statement: files["whole.lean"] }),
  );
  expect(sectionOf(report, "The problem")).toContain("**The problem is not proved.**");
  expect(sectionOf(report, "Proved in Lean").match(/Lean-verified.*\n\n```lean\ndef odds/g)).toHaveLength(2);
  expect(sectionOf(report, "Argued")).toMatch(/only argued: 2.*Entry 2.*has no proof here/s);
  expect(sectionOf(report, "Argued")).not.toContain("Lean-verified");
  const verdicts = expectSealed(sectionOf(report, "Records").match(/^\/.*/gm)[1]);
  expect(
    verdicts.filter(({ type, value }) => type === "result" && value?.verified && value.fresh),
  ).toHaveLength(2);

  const confirm = (entry) => team.command(["ultramath", "--resume", "--confirm", entry]).ended;
  expect((await confirm("4")).status).toBe(2);
  expect((await confirm("2")).stdout).toContain(
    `The problem is proved. Lean verified this statement of it:\n\n${files["whole.lean"].replace(/^(?=.)/gm, "  ")}`,
  );
  expect(sectionOf(team.read("run/report.md"), "The problem")).toMatch(
    /is proved\*\*, by entry 3.*confirmed \(entry 2\).*def odds/s,
  );
  const [, command] = /`nucleus (lean check .*entry-3.*)`/.exec(report);
  expect((await nucleus(dirname(outcome.report), command.split(" "), { env: team.env }).ended).status).toBe(
    0,
  );
});

test("against a supplied statement an easier theorem proves nothing, and members' searches take turns", async () => {
  const search = [call("prove", { path: "problem.lean", timeout: 120 })];
  const hasProved = (name) => team.told(name).includes("Lean verified this proof");
  const team = await ultramathProject(
    {
      "member-1": [
        ...[register("induction"), lean(undefined, "case.proof"), lean("case", "case.proof"), ...search],
        when(
          () => hasProved("member-2") && team.isChecked,
          call("board_lean", { text: "All of it.", proof: "problem.proof.lean" }),
        ),
      ],
      "member-2": [
        register("tile a square with hooks"),
        when(() => team.requestsOf("member-1").length > 3, search[0]),
      ],
    },
    {
      files: {
        ...files,
        "given.lean": `\ufeffnotation "ℕ" => Nat\n${fileOf(whole)}`.replaceAll("\n", "\r\n"),
      },
    },
  );
  const started = team.start([...flags, "--members", "2", "--statement", "given.lean"]);
  await eventually(() => expect(team.read("run/report.md")).toContain("### Entry 1"));
  expect(sectionOf(team.read("run/report.md"), "The problem")).toContain("No proof of the statement that");
  started.child.stdin.write("/confirm 1\n");
  await eventually(() =>
    expect(started.output.stderr).toMatch(/the problem has the statement that .* supplied/),
  );
  team.isChecked = true;
  await eventually(() =>
    expect(team.told("coordinator")).toContain("Entry 2 is on the problem's own Lean statement"),
  );
  started.child.stdin.write("/stop\n");
  const { status, outcome, report } = await team.finish(started);
  expect([status, outcome.stop, outcome.proved]).toEqual([0, "cancelled", true]);
  expect(sectionOf(report, "The problem")).toMatch(/is proved\*\*, by entry 2.*supplied.*notation "ℕ"/s);
});
