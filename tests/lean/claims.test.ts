/** Statements and proofs that members write, against the real Lean. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openLean } from "../../runtime/ultramath/lean.ts";
import { temporaryFolder, writeFiles } from "../support/project.ts";
import { honest, hostile, hostileWithLean } from "./claims.ts";
import { callLean, leanComposition } from "./support.ts";

const [member, person] = [{ trusted: false }, { trusted: true }];
const open = (lean = {}, stateFolder = temporaryFolder(), project = undefined) =>
  openLean({ stateFolder, settings: { lean } }, project, () => {});

const text = "def double (n : Nat) := n + n\ntheorem t (n : Nat) : double n = 2 * n := sorry\n";
const proof = text.replace("sorry", "by unfold double; omega");

test("one warm judge refuses each hostile statement, and then takes each honest one and judges soundly", async () => {
  const refused = Object.entries({ ...hostile, ...hostileWithLean });
  const posing = (text, index) => ["pose", `p${index}`, { text, plain: true }];
  const texts = [...refused.map(([, [text]]) => text), ...Object.values(honest)];
  const sum = "theorem t : 2 + 3 = 6 := sorry";
  const { results, started } = await callLean([
    ...texts.map(posing),
    posing(sum, "sum"),
    ["check", "psum", { candidate: `instance : Add Nat := ⟨Nat.mul⟩\n${sum.replace("sorry", "rfl")}` }],
  ]);
  for (const [index, [name, [, reason]]] of refused.entries())
    expect.soft(results[index], name).toEqual({ code: "invalid", message: expect.stringContaining(reason) });
  for (const [index, name] of Object.keys(honest).entries())
    expect.soft(results[refused.length + index].message, name).toBeUndefined();
  expect(results.at(-1)).toMatchObject({
    verified: false,
    reason: expect.stringContaining("something other"),
  });
  // One for each set of imports. So no statement ended its judge.
  expect(started("judge")).toBe(4);
});

test("a library's notation may be used, and its ways to run code may not", async () => {
  const project = temporaryFolder();
  writeFiles(project, {
    "lean-toolchain": "leanprover/lean4:v4.33.0\n",
    "Own.lean": `import Lean.Elab.Term
def Nat.Odd (n : Nat) := n % 2 = 1
notation "ℕ" => Nat
notation:50 a " ≡ " b " [MOD " n "]" => a % n = b % n
notation "twice " n:max => n + n
macro "quickly " p:term : term => \`((by native_decide : $p))
elab "⟪" t:term "⟫" : term => Lean.Elab.Term.elabTerm t none`,
  });
  mkdirSync(join(project, ".lake/build/lib/lean"), { recursive: true });
  const compiler = join(leanComposition().services.lean.toolchain, "bin/lean");
  execFileSync(compiler, ["-o", ".lake/build/lib/lean/Own.olean", "Own.lean"], { cwd: project });
  await using lean = open({}, temporaryFolder(), project);
  const state = (type, before = "") =>
    lean.state(`import Own\n${before}theorem t : ${type} := sorry`, member);
  expect(await state("∀ n : ℕ, n.Odd → twice n ≡ 2 [MOD 4]")).toMatchObject({ theorem: "t" });
  await expect(state("(quickly 1 = 1) = rfl")).rejects.toThrow("may not hold `quickly`");
  await expect(state("⟪True⟫")).rejects.toThrow("may not hold `⟪`");
  await expect(state("twice (sorry) = 0")).rejects.toThrow("fill this in");
  await expect(state("Odd 2", "open Nat\ndef Odd (n : Int) := True\n")).rejects.toThrow("already have Odd");
});

test("a text that was posed as trusted is still refused as plain", async () => {
  await using lean = open();
  const own = `notation "Yes" => True\ntheorem t : Yes := sorry\n`;
  const statement = await lean.state(own, person);
  const proved = own.replace("sorry", "trivial");
  await expect(lean.state(own, member)).rejects.toMatchObject({ code: "invalid" });
  await expect(lean.judge(statement, proved, member)).rejects.toMatchObject({ code: "invalid" });
  expect(await lean.judge(statement, proved, person)).toMatchObject({ verified: true });
});

test("a statement is stored as it is shown, and a later run confirms a proof of it", async () => {
  const stateFolder = temporaryFolder();
  const first = open({}, stateFolder);
  expect(readdirSync(stateFolder)).toEqual([]);
  const statement = await first.state(`\ufeff${text.replaceAll("\n", "\r\n")}`, member);
  await first[Symbol.asyncDispose]();
  expect(statement).toMatchObject({ text, theorem: "t" });
  await using lean = open({}, stateFolder);
  const verdict = await lean.judge(statement, proof, member);
  expect(verdict).toMatchObject({ verified: true, fresh: true, problem: statement.sha256 });
  expect(existsSync(verdict.records)).toBe(true);
  const changed = { ...statement, text: text.replace("2 * n", "n + n") };
  await expect(lean.judge(changed, proof, member)).rejects.toThrow("has changed");
  await expect(lean.judge(statement, " ".repeat((1 << 20) + 1), member)).rejects.toThrow("over 1 MiB");
});

test("among 32 calls at once, no slow, hostile or cancelled proof changes another's answer", async () => {
  await using lean = open({ checkTimeMs: 2500 });
  const statement = await lean.state(text, member);
  const stop = new AbortController();
  const proofs = [
    `#eval IO.sleep 20000\n${proof}`,
    proof,
    `#eval (IO.Process.exit 0 : IO Unit)\n${proof}`,
    proof.replace("n + n", "2 * n"),
    text,
    proof,
  ];
  const verdicts = Promise.all(proofs.map((proof) => lean.judge(statement, proof, member)));
  const cancelled = lean
    .judge(statement, proof, { ...member, signal: stop.signal })
    .catch(({ code }) => code);
  const names = Array.from({ length: 25 }, (_, index) => `t${index}`);
  const stated = Promise.all(names.map((name) => lean.state(`theorem ${name} : True := sorry`, member)));
  stop.abort();
  expect((await verdicts).map(({ verified }) => verified)).toEqual([false, true, false, false, false, true]);
  expect(await cancelled).toBe("cancelled");
  expect((await stated).map(({ theorem }) => theorem)).toEqual(names);
});

test("a problem that is forgotten frees its name", async () => {
  const { results } = await callLean([
    ["pose", "p", { text }],
    ["forget", "p", {}],
    ["describe", "p", {}],
    ["pose", "p", { text: "theorem other : True := sorry" }],
  ]);
  expect(results.slice(2)).toMatchObject([{ code: "not_found" }, { theorem: "other" }]);
});

test("a Lean that cannot run is no fault of the statement, and nothing starts after the end", async () => {
  const lean = open({}, temporaryFolder(), join(temporaryFolder(), "missing"));
  await expect(lean.state(text, member)).rejects.toMatchObject({ code: "unavailable" });
  await lean[Symbol.asyncDispose]();
  await expect(lean.state(text, member)).rejects.toMatchObject({ code: "cancelled" });
});
