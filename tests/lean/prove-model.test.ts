import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { call, toolsIn } from "../support/chat.ts";
import {
  diagonal,
  diagonalProof,
  expectPlainLeanAccepts,
  fenced,
  problemText,
  proveProject,
} from "../support/prove.ts";

const files = { "a.lean": diagonal };
const asked = (body) => body.messages.at(-1).content;
const isOfDiagonal = (body) => /theorem goal.*∃ g/.test(asked(body));
const movesIn = (goals) =>
  goals.flatMap(({ steps }) => steps.flatMap((step) => [step.move, ...movesIn(step.goals)]));
const patiently = (check) => vi.waitFor(check, { timeout: 240_000, interval: 50 });

describe("a model in a search", () => {
  test("repairs its proof from Lean's errors, and is told the earlier plan", async () => {
    const { prove, flags, prompts } = await proveProject(files, (body) =>
      fenced(asked(body).includes("This proof failed") ? diagonalProof : "by\n  exact made_up"),
    );
    const { report } = await prove("a.lean", ...flags);
    expect(movesIn(report.tree)).toEqual(["repair"]);
    expect(report.tokens).toBeGreaterThan(0);
    expect(prompts().find((text) => text.includes("This proof failed"))).toMatch(
      /- flip the diagonal.*line 2.*made_up/s,
    );
  });

  test("cannot put a command of its own after its proof", async () => {
    const { prove, flags } = await proveProject(files, (body) =>
      fenced(
        asked(body).includes("This proof failed") ? diagonalProof : `${diagonalProof}\naxiom cheat : False`,
      ),
    );
    const { report } = await prove("a.lean", ...flags);
    expect([movesIn(report.tree), report.proof]).toEqual([["repair"], expect.not.stringContaining("cheat")]);
  });

  test("may leave holes and failing steps, which become lemmas in the problem's namespace", async () => {
    const sketch = [
      "by",
      "  have flip : ∀ b : Bool, b ≠ !b := sorry",
      "  have same : ∀ (g : Nat → Bool) n, f n = g → f n n = g n := by",
      "    exact made_up",
      "  exact ⟨fun n => !f n n, fun n h => flip _ (same _ n h)⟩",
    ].join("\n");
    const { prove, flags, project } = await proveProject(
      { "a.lean": `namespace Deep\n${diagonal}end Deep\n` },
      (body) => (isOfDiagonal(body) ? fenced(sketch) : ""),
    );
    const { report } = await prove("a.lean", ...flags);
    expect(report.proof.match(/^theorem diagonal_lemma/gm)).toHaveLength(2);
    await expectPlainLeanAccepts(join(project, "a.proof.lean"));
  });

  test("gets nothing accepted by another statement, an axiom or native_decide, and its text stays inert", async () => {
    const replies = [
      "theorem goal : True := trivial",
      "by native_decide",
      "by admit",
      "axiom all : False\ntheorem goal : False := all.elim",
    ];
    const late = problemText({ statement: "theorem late (p : Prop) : p" });
    const { startProve, flags, project } = await proveProject({ "a.lean": late }, (_, index) =>
      fenced(replies[index % replies.length], "\x1b[2Jproved"),
    );
    const { status, stdout, stderr } = await startProve("a.lean", ...flags).ended;
    expect([status, existsSync(join(project, "a.proof.lean"))]).toEqual([1, false]);
    expect(stdout).toContain("not found");
    expect(stderr).toContain("plan for goal 0");
    expect(stdout + stderr).not.toContain("\x1b");
  });

  test("is not called past its budget, even after --resume, and the search goes on without it", async () => {
    const { prove, flags, bodies } = await proveProject(files, () => ({
      text: "",
      usage: { input: 4900, output: 1 },
    }));
    const args = ["a.lean", ...flags, "--max-tokens", "5000", "--workers", "1"];
    const { report, stderr } = await prove(...args);
    expect([report.stop, report.tokens, bodies().length]).toEqual(["exhausted", 4901, 1]);
    expect(stderr).toContain("going on without the model");
    await prove(...args, "--resume");
    expect(bodies()).toHaveLength(1);
  });

  test("that never answers is cut off by --timeout", async () => {
    const { prove, flags } = await proveProject(files, () => ({ hang: true }));
    expect((await prove("a.lean", ...flags, "--timeout", "2")).report).toMatchObject({
      solved: false,
      stop: "timeout",
    });
  });

  test("has its sketch used by a search that is resumed after SIGKILL", async () => {
    const sketch = `by\n  have other : ∃ h : Nat → Bool, ∀ n, h ≠ f n := sorry\n  exact other.imp fun _ all n => (all n).symm`;
    let isResumed = false;
    const { startProve, prove, flags, bodies } = await proveProject(files, (body) => {
      if (isOfDiagonal(body)) return fenced(isResumed ? "by fail" : sketch);
      return isResumed ? fenced(diagonalProof.replace("h n", "h.symm n")) : { hang: true };
    });
    const first = startProve("a.lean", ...flags);
    await patiently(() => expect(bodies().some((body) => !isOfDiagonal(body))).toBe(true));
    first.child.kill("SIGKILL");
    await first.ended;
    isResumed = true;
    const { report } = await prove("a.lean", ...flags, "--resume");
    expect(report.proof).toContain("have other");
  });
});

describe("the prove tool", () => {
  const script = (body) => {
    if (!body.tools) return { text: fenced(diagonalProof), usage: { input: 7000, output: 7 } };
    return body.messages.at(-1).role === "tool" ? "Done." : call("prove", { path: "a.lean" });
  };

  test("spends the agent's budget, and writes through its handle", async () => {
    const chat = await proveProject(files, script);
    const { results, report, find } = await chat.run();
    expect(results[0]).toContain("Lean verified this proof. It is in a.proof.lean.");
    expect(report.usage.inputTokens).toBeGreaterThan(7000);
    expect(find("call", { op: "create", target: "a.proof.lean", process: "chat/agent" })).toHaveLength(1);
    await expectPlainLeanAccepts(join(chat.project, "a.proof.lean"));
  });

  test("saves nothing for an agent that may not write, and reads nothing that is hidden from it", async () => {
    const chat = await proveProject(files, script);
    expect((await chat.run("Go.", ["--read-only"])).results[0]).toContain("It was not saved");
    expect(existsSync(join(chat.project, "a.proof.lean"))).toBe(false);
    chat.setSettings({ grants: { except: ["a.lean"] } });
    expect((await chat.run()).results[0]).toContain("Error (denied)");
  });

  test("starts nothing until it is called, and is not offered without Lean", async () => {
    const chat = await proveProject(files, () => "Done.");
    const { records } = await chat.run();
    expect(records.filter((one) => /lean/.test(one.process))).toEqual([]);
    await chat.run("Go.", ["--role", "worker"], { env: { XDG_CACHE_HOME: join(chat.folder, "cache") } });
    expect(chat.bodies().map((body) => toolsIn(body).includes("prove"))).toEqual([true, false]);
  });
});
