/** What a proof search does without Lean. The rest is in tests/lean. */
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { outcomeSchema } from "../agents/prover/interface.ts";
import { proofsIn, withHole } from "../agents/prover/replies.ts";
import { frontier } from "../runtime/prove/frontier.ts";
import { grow } from "../runtime/prove/growth.ts";
import { builtinPolicies } from "../runtime/prove/policy.ts";
import { openStore } from "../runtime/prove/store.ts";
import { nucleus, repository, temporaryFolder, writeFiles } from "./support/project.ts";
import { planted, sketch } from "./support/tree.ts";

describe("the tree", () => {
  test("has one goal for statements that differ only in their binders' names, and no step that needs its own goal", () => {
    const { tree, submit } = planted();
    submit(0, "induction", sketch("(a : Nat) : Q a", " (b : Nat) :  Q b"));
    submit(0, "cases", sketch("(m : Nat) : P m"));
    expect([tree.goals.length, tree.steps.length]).toEqual([2, 1]);
  });

  test("offers no move below a step that has a false goal", () => {
    const { tree, submit } = planted();
    submit(0, "induction", sketch(": A", ": B"));
    const goals = () => [...new Set(frontier(tree, 0).map(({ goal }) => goal))];
    expect(goals()).toEqual([0, 1, 2]);
    submit(1, "tactics", { counterexample: "" });
    expect(goals()).toEqual([0]);
  });

  test("is not marked by a submission, whatever that claims", () => {
    const { tree, submit } = planted();
    submit(0, "induction", sketch());
    expect(tree.goals[0].proof).toBeUndefined();
    expect(() => submit(0, "cases", { solved: true })).toThrow();
  });

  test("runs out of moves even if each one gives a new goal", () => {
    const { tree } = planted();
    let made = 0;
    for (let [next] = frontier(tree, 1); next && made < 5000; [next] = frontier(tree, 1), made++)
      grow(
        tree,
        tree.goals[next.goal],
        next,
        outcomeSchema.parse(next.move === "tactics" ? {} : sketch(`: Q${made}`)),
      );
    expect(made).toBeLessThan(5000);
  });
});

test("the default policy prefers fewer goals left, and the repair of fewer errors", () => {
  const option = {
    move: "repair",
    tries: 0,
    depth: 1,
    conjectured: false,
    goalsClosed: 0,
    goalsLeft: 1,
    errors: 1,
  };
  const options = [{ ...option, errors: 8 }, { ...option, goalsLeft: 3 }, option];
  expect(builtinPolicies.get("best-first")({ options, slots: 2 })).toEqual([2, 1]);
});

describe("a model's reply", () => {
  test.each([
    "```lean\nimport Mathlib\ntheorem x (h : a := by simp) : P := by\n    intro n\n    omega\n#check x\n```",
    "Plan: count\r\n```\r\nby\r\n intro n\r\n omega",
    "Plan: count\nintro n\nomega",
  ])("gives its proof alone: %j", (reply) => expect(proofsIn(reply)[0]).toBe("by\n  intro n\n  omega"));

  test("loses only the block that failed", () => {
    const proof = "by\n  constructor\n  · intro h\n    bad\n    more\n  · good";
    expect(withHole(proof, { line: 4, text: "" })).toBe(
      "by\n  constructor\n  · intro h\n    all_goals sorry\n  · good",
    );
  });
});

describe("the store", () => {
  function copied(change = "") {
    const folder = temporaryFolder();
    cpSync(join(repository, "tests/stored/proofs-v1.db"), join(folder, "proofs.db"));
    const database = new Database(join(folder, "proofs.db"));
    const id = database.exec(change).prepare("SELECT id FROM searches").pluck().get();
    database.close();
    return { folder, id };
  }

  test("opens format 1, and drops a tree only for a search that does not resume", () => {
    const { folder, id } = copied();
    using store = openStore(folder);
    expect(store.open(id, "", true).goals[0].proof.text).toContain("lemma");
    expect(store.open(id, "", false).goals).toEqual([]);
  });

  test("says what to do about a later format, a damaged tree and a file that is no database", () => {
    expect(() => openStore(copied("PRAGMA user_version = 99").folder)).toThrow("a later release");
    const { folder, id } = copied("UPDATE steps SET body = '{}'");
    using store = openStore(folder);
    expect(() => store.open(id, "", true)).toThrow("Leave --resume out");
    const other = temporaryFolder();
    writeFileSync(join(other, "proofs.db"), "This is some other kind of file.");
    expect(() => openStore(other)).toThrow("Move it aside");
  });
});

test.each([
  [["missing.lean"], "missing.lean"],
  [["empty"], "holds no problem"],
  [["a.lean", "--workers", "0"], "1 or more"],
  [["a.lean", "--workers", "33"], "at most 32"],
  [["a.lean", "--timeout", "soon"], "number of seconds"],
  [["a.lean", "--policy", "best-frist"], "best-first"],
  [["a.lean", "--no-model"], "nucleus setup lean"],
])("prove %j is bad usage", async (args, message) => {
  const folder = temporaryFolder();
  writeFiles(folder, { "a.lean": "theorem a : True := sorry", "empty/note.txt": "" });
  const { status, stderr } = await nucleus(folder, ["prove", ...args], { env: { XDG_CACHE_HOME: folder } })
    .ended;
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
});
