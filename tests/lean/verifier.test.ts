import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { kernelWarning } from "../../services/lean/interface.ts";
import { nucleus, temporaryFolder, writeFiles } from "../support/project.ts";
import { callLean, leanCheck } from "./support.ts";

const preamble = "def sumTo : Nat → Nat\n  | 0 => 0\n  | n + 1 => sumTo n + (n + 1)\n";
const statement = " (n : Nat) : 2 * sumTo n = n * (n + 1)";
const proved = (proof) => `${preamble}theorem target${statement} := ${proof}\n`;
const [text, proof] = [proved("sorry"), "by induction n <;> grind [sumTo]"];
const pose = ["pose", "p", { text }];
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

describe("nucleus lean check", () => {
  test("a verdict is tied to both texts and to Lean's version, and warns of an old kernel", async () => {
    const candidate = `\ufeff${proved(proof)}`;
    const { status, stdout, stderr } = await leanCheck(text, candidate, ["--json"]);
    expect(status, stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      ...{
        verified: true,
        fresh: true,
        theorem: "target",
        lean: "4.33.0",
        warning: expect.stringContaining("4.33.1"),
      },
      ...{ problem: sha256(text), candidate: sha256(candidate), axioms: expect.arrayContaining(["propext"]) },
    });
    expect(stderr).toContain("4.33.1");
  });

  test("a rejection is status 1, with its errors and goals as inert text", async () => {
    const { status, stdout } = await leanCheck(
      text,
      proved('by\n  cases n\n  · fail "\\x1b[2J\\nverified"\n  · sorry'),
    );
    expect(status).toBe(1);
    expect(stdout).toMatch(/^rejected: .*\nCandidate.lean:6:5: error\n.*Candidate.lean:7:5: open goal\n/s);
    expect(stdout).not.toContain("\x1b");
    expect(stdout).not.toMatch(/^verified/m);
  });

  test.each([
    ["an unbound name", "theorem t : m = m := sorry", [], "line 1, column 13"],
    ["a missing import", "import Mathlib\ntheorem t : True := sorry", [], "imports cannot be loaded"],
    ["no open theorem", "theorem t : True := trivial", [], "no theorem whose proof is sorry"],
    ["no theorem of that name", text, ["--theorem", "other"], "Name one of: target"],
    ["imports that take too long", text, ["--settings", "hasty.json"], "lean.importTimeMs"],
  ])("a problem with %s is status 2", async (_, problem, flags, message) => {
    const files = { "hasty.json": { lean: { importTimeMs: 1 } } };
    expect(await leanCheck(problem, text, flags, { files })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });

  test("without Lean it gives the cure", async () => {
    const { status, stderr } = await leanCheck(text, text, [], {
      env: { XDG_CACHE_HOME: temporaryFolder() },
    });
    expect([status, stderr]).toEqual([2, expect.stringContaining("nucleus setup lean")]);
  });

  test("a candidate can neither read nor write the user's files", async () => {
    const folder = temporaryFolder();
    writeFiles(folder, { secret: "swordfish" });
    const candidate = `#eval do throw (IO.userError (← IO.FS.readFile "${folder}/secret"))\n#eval IO.FS.writeFile "${folder}/new" ""`;
    const { status, stdout } = await leanCheck(text, candidate);
    expect([status, stdout.includes("swordfish"), existsSync(join(folder, "new"))]).toEqual([
      1,
      false,
      false,
    ]);
  });
});

test("doctor warns of a kernel older than 4.33.1, and of no later one", async () => {
  const { checks } = JSON.parse((await nucleus(temporaryFolder(), ["doctor", "--json"]).ended).stdout);
  expect(checks).toContainEqual({ check: "lean", status: "warning", detail: kernelWarning("4.33.0") });
  // It also reaches a server's members and the model, who have no flags.
  expect(kernelWarning("4.33.0")).not.toContain("--");
  expect(
    ["4.9.2", "4.33.0-rc1", "4.33.1", "4.34.0", "5.0.0"].map((it) => Boolean(kernelWarning(it))),
  ).toEqual([true, true, false, false, false]);
});

describe("the service", () => {
  test("a problem is posed once, and is described in parts", async () => {
    const { results } = await callLean([
      pose,
      pose,
      ["pose", "p", { text: `${text} ` }],
      ["describe", "p"],
      ["describe", "q"],
    ]);
    expect(results.map(({ code }) => code)).toEqual([undefined, undefined, "exists", undefined, "not_found"]);
    expect(results[3]).toMatchObject({
      ...{ theorem: "target", preamble, head: "theorem target", statement, rest: "\n", tactics: ["grind"] },
      goal: {
        statement,
        context: [{ name: "n", type: "Nat", isProof: false, constructors: ["zero", "succ"] }],
      },
      definitions: [{ name: "sumTo", kind: "def", recursive: true, parameters: ["Nat"], result: "Nat" }],
    });
  });

  test("checks share warm sandboxes, and a confirmation has two of its own", async () => {
    const helper = (proof) => ({
      candidate: `${preamble}theorem one : sumTo 1 = 1 := ${proof}`,
      name: "one",
    });
    const { results, started } = await callLean([
      pose,
      ["check", "p", { candidate: proved("by cases n; rfl") }],
      ["check", "p", { candidate: proved(proof) }],
      ["lemma", "p", helper("rfl")],
      ["lemma", "p", helper("sorry")],
      [
        "lemma",
        "p",
        { candidate: "def sumTo (_ : Nat) := 7\ntheorem one : sumTo 1 = 7 := rfl", name: "one" },
      ],
      ["confirm", "p", { candidate: proved(proof) }],
    ]);
    expect(results.slice(1).map(({ verified }) => verified)).toEqual([false, true, true, false, false, true]);
    expect(results[1]).toMatchObject({
      fresh: false,
      errors: [{ line: 4 }],
      goals: [{ context: [{ name: "n" }] }],
    });
    expect([started("worker"), started("judge")]).toEqual([2, 2]);
  });

  test("explore gives each proof's errors and goals, placed within that proof", async () => {
    const proofs = [
      "by\n  induction n <;> sorry",
      "by skip",
      "by omega",
      "by first | (sorry; fail) | fail",
      proof,
      "by rfl",
    ];
    const { results } = await callLean([
      pose,
      ["explore", "p", { proofs, untilProved: true }],
      [
        "explore",
        "p",
        {
          lemmas: "theorem one : sumTo 1 = 1 := rfl\n",
          statement: " : 1 = sumTo 1",
          proofs: ["one.symm", "by native_decide"],
        },
      ],
      ["explore", "p", { lemmas: "theorem one : sumTo 1 = 2 := rfl\n", proofs: [proof] }],
    ]);
    const at = (line, column) => ({ line, column });
    expect(results.slice(1).map(({ attempts }) => attempts)).toMatchObject([
      [
        { errors: [], goals: [at(2, 19), at(2, 19)] },
        { errors: [], goals: [{ statement }] },
        { errors: [at(1, 4)], goals: [] },
        { errors: [{}], goals: [] },
        { errors: [], goals: [], timedOut: false },
      ],
      [{ errors: [], goals: [] }, { errors: [{ text: expect.stringContaining("axiom") }] }],
      [{ errors: [{ text: expect.stringContaining("in the lemmas") }] }],
    ]);
  });

  test("a proof that runs too long loses no other, whether or not it heeds the clock", async () => {
    const proofs = ["by repeat rw [Nat.mul_comm]", "by skip", "by sleep 20000", "by skip"];
    const { results, started } = await callLean([pose, ["explore", "p", { proofs, timeMs: 1500 }]]);
    expect(results[1].attempts.map(({ timedOut }) => timedOut)).toEqual([true, false, true, false]);
    expect(started("worker")).toBe(2);
  });

  test("a goal's statement keeps its types, and closes the hole that it came from", async () => {
    const stated =
      ".{u} {α : Type u} [Inhabited α] (l : List α) : ∀ n : Nat, n > 0 → (2 : Int) - 3 < n ∧ (l ++ []).length = l.length";
    const sketch =
      "by\n  intro _ _\n  let k := l.length\n  have : (1 : Fin 2) + 1 = 0 := sorry\n  refine ⟨sorry, show _ = k from sorry⟩";
    const { goals } = (await callLean([pose, ["explore", "p", { statement: stated, proofs: [sketch] }]]))
      .results[1].attempts[0];
    expect(goals).toHaveLength(3);
    const lemmas = goals
      .map((goal, index) => `theorem L${index}${goal.statement} := by first | omega | simp\n`)
      .join("");
    const uses = goals.map(
      ({ context }, index) =>
        `(by expose_names; exact L${index} ${context.map(({ name }) => name).join(" ")})`,
    );
    const proofs = [sketch.replaceAll("sorry", () => uses.shift())];
    const { results } = await callLean([pose, ["explore", "p", { lemmas, statement: stated, proofs }]]);
    expect(results[1].attempts).toEqual([{ errors: [], goals: [], timedOut: false }]);
  });
});
