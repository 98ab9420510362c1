import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { launch, repository } from "../support/project.ts";
import { diagonal, expectPlainLeanAccepts, leanTool, problemText, proveProject } from "../support/prove.ts";
import { sha256 } from "../support/records.ts";

const example = (name) => readFileSync(join(repository, "examples/lean", name), "utf8");
const easy = problemText({ statement: "theorem easy (n : Nat) : n ≤ n + 1" });
const callsTo = (records, service) => records.filter((one) => one.type === "call" && one.service === service);

describe("a search with no model", () => {
  test("proves the example with only the lemmas that it needs, in a file that plain lean accepts", async () => {
    const { prove, project, read } = await proveProject({ "a.lean": example("reverse.lean") });
    const { status, report, stderr, records } = await prove("a.lean");
    expect(stderr).toContain("no model is configured");
    expect([status, report.solved, read("a.proof.lean")]).toEqual([0, true, report.proof]);
    expect(read("a.lean")).toBe(example("reverse.lean"));
    expect(report.proof.match(/^theorem /gm).length).toBeLessThanOrEqual(3);
    await expectPlainLeanAccepts(join(project, "a.proof.lean"));

    const verdicts = callsTo(records, "lean").filter(({ op }) => op !== "explore");
    expect(new Set(verdicts.map((one) => one.process))).toEqual(new Set(["prove"]));
    const confirmed = records.find(({ type, id }) => type === "result" && id === verdicts.at(-1).id);
    expect(confirmed.value).toMatchObject({ verified: true, fresh: true, candidate: sha256(report.proof) });
    const worker = records.find(({ type, program }) => type === "start" && program === "prover");
    expect(worker.grants.map(({ service, ops, scope }) => [service, ops.toSorted(), scope])).toEqual([
      ["lean", ["explore"], [verdicts[0].target]],
      ["board", ["announce", "plans", "submit", "take"], [verdicts[0].target]],
    ]);
  });

  test("proves an indented theorem with its lemmas, and takes the last sorry wherever it lies", async () => {
    const { prove, project } = await proveProject({
      "a.lean": `namespace N\n${example("reverse.lean").replace(/^(?=.)/gm, "  ")}end N\n`,
      "b.lean": `${easy}theorem last (n : Nat) : n < 0 := h where h : n < 0 := sorry\n`,
      "c.lean": `${easy}example : 1 = 2 := sorry\n`,
    });
    expect((await prove(".", "--no-model")).report.problems).toMatchObject([
      { solved: true },
      { solved: false, theorem: "last", others: ["easy"] },
      { stop: "invalid", reason: expect.stringContaining("no named theorem") },
    ]);
    await expectPlainLeanAccepts(join(project, "a.proof.lean"));
    const { report, stderr } = await prove("b.lean", "--no-model", "--theorem", "easy");
    expect([report.file, stderr]).toEqual([
      join(project, "b.easy.proof.lean"),
      expect.stringContaining("stay unproved: last"),
    ]);
  });

  test("takes a folder's problems but not its proofs, and fails unless all are proved", async () => {
    const { prove, project, read } = await proveProject({
      "a.lean": `namespace Deep\n/-- A note. -/${easy}end Deep\n`,
      "old.proof.lean": "-- sorry",
      "library.lean": "def one := 1\n",
      "sub/b.lean": diagonal,
      "sub/c.lean": "theorem broken : Missing := sorry\n",
    });
    symlinkSync("a.lean", join(project, "a.proof.lean"));
    const { status, report } = await prove(".", "--no-model");
    expect([status, report.solved, report.proof]).toEqual([1, false, null]);
    expect(report.problems.map(({ stop }) => stop)).toEqual(["proved", "exhausted", "invalid"]);
    expect(read("a.lean")).toContain("sorry");
    await expectPlainLeanAccepts(join(project, "a.proof.lean"));
    expect(existsSync(join(project, "sub/b.proof.lean"))).toBe(false);
  });

  test("finds lemmas about polymorphic functions", async () => {
    const header = "def rev {α : Type} : List α → List α\n  | [] => []\n  | x :: xs => rev xs ++ [x]";
    const statement = "theorem twice {α : Type} : ∀ xs : List α, rev (rev xs) = xs";
    const { prove, project } = await proveProject({ "a.lean": problemText({ header, statement }) });
    expect((await prove("a.lean", "--no-model")).status).toBe(0);
    await expectPlainLeanAccepts(join(project, "a.proof.lean"));
  });

  test("draws the tree, and gives the values for which a statement is false", async () => {
    const { startProve } = await proveProject({
      "a.lean": problemText({ statement: "theorem wrong (a b : Nat) : a - b + b = a" }),
    });
    const { status, stdout } = await startProve("a.lean", "--no-model").ended;
    expect(status).toBe(1);
    expect(stdout).toMatch(/^✗ theorem .*\n\nnot found wrong in a.lean .*false for a = 0, b = 1\n$/);
  });

  test("uses a tactic that a Lake project provides", async () => {
    const { prove, project } = await proveProject({
      "lake/lean-toolchain": "leanprover/lean4:v4.33.0\n",
      "lake/lakefile.toml": 'name = "own"\ndefaultTargets = ["Own"]\n[[lean_lib]]\nname = "Own"\n',
      "lake/Own.lean":
        'macro "aesop" : tactic => `(tactic| exact ⟨fun n => !(‹Nat → Nat → Bool› n n), fun n h => by simpa using congrFun h n⟩)\n',
      "a.lean": `import Own\n${diagonal}`,
    });
    const built = await launch(leanTool("lake"), ["build"], { cwd: join(project, "lake") }).ended;
    expect(built.status, built.stdout + built.stderr).toBe(0);
    expect((await prove("a.lean", "--no-model", "--lean-project", "lake")).report.proof).toContain("aesop");
  });
});

describe("a policy of the user's", () => {
  test("orders the search from a sandbox with no handles", async () => {
    const { prove } = await proveProject({
      "a.lean": example("gauss.lean"),
      "policy.ts": example("policy.ts"),
    });
    const { report, records } = await prove("a.lean", "--no-model", "--policy", "policy.ts");
    expect(report.solved).toBe(true);
    expect(records.find(({ type, program }) => type === "start" && program === "policy").grants).toEqual([]);
  });

  test("is an error if it picks what was not offered", async () => {
    const { startProve } = await proveProject({ "a.lean": easy, "policy.mjs": "export default () => [1];" });
    const { status, stderr } = await startProve("a.lean", "--no-model", "--policy", "policy.mjs").ended;
    expect([status, stderr]).toEqual([2, expect.stringContaining("must return a list of places")]);
  });
});

describe("a stored tree", () => {
  async function stored(change) {
    const project = await proveProject({
      "a.lean": readFileSync(join(repository, "tests/stored/proofs-v1.lean")),
    });
    mkdirSync(project.state, { recursive: true });
    cpSync(join(repository, "tests/stored/proofs-v1.db"), project.database);
    const database = new Database(project.database);
    database.exec(change);
    database.close();
    return project.prove("a.lean", "--no-model", "--resume");
  }

  test("of format 1 gives its proof with no move, once Lean has checked it again", async () => {
    const { report, records } = await stored("");
    expect(report.solved).toBe(true);
    expect(new Set(callsTo(records, "lean").map(({ op }) => op))).toEqual(
      new Set(["pose", "lemma", "check", "confirm"]),
    );
  });

  test("whose problem is proved has only the lemmas of that proof checked again", async () => {
    const { report, records } = await stored(
      `INSERT INTO goals SELECT search, max(id) + 1, json_object(
         'id', max(id) + 1, 'statement', '(unneeded : Nat) : True', 'origin', 'model', 'tried', json_array(),
         'hurried', json_array(), 'plans', json_array(), 'proof', json_object('text', 'trivial', 'step', 0, 'order', 0)
       ) FROM goals`,
    );
    expect(report.solved).toBe(true);
    expect(JSON.stringify(callsTo(records, "lean"))).not.toContain("unneeded");
  });

  test("with a proof that is too long to check goes on without it", async () => {
    const { report } = await stored(
      "UPDATE goals SET body = json_replace(body, '$.proof.text', hex(zeroblob(1 << 19))) WHERE id = 0",
    );
    expect(report.solved).toBe(true);
  });

  test("whose proofs have been replaced is not believed", async () => {
    const { report } = await stored(
      `UPDATE goals SET body = json_replace(body, '$.proof.text', 'by sorry'); UPDATE searches SET proof = 'sorry';
       UPDATE steps SET body = json_replace(body, '$.proof', 'by sorry')`,
    );
    expect(report.solved).toBe(true);
    expect(report.proof).not.toContain("sorry");
  });
});
