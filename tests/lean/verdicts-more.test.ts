/** Problems and candidates in the other forms that Lean allows. */
import { expect, test } from "vitest";
import { callLean } from "./support.ts";

/** Each case is `[problem, candidate, reason, theorem]`. No reason means verified. */
async function expectVerdicts(cases) {
  const entries = Object.entries(cases);
  const { results } = await callLean(
    entries.flatMap(([, [text, candidate, , theorem]], index) => [
      ["pose", `p${index}`, { text, theorem }],
      ["check", `p${index}`, { candidate }],
    ]),
  );
  for (const [index, [name, [, , reason]]] of entries.entries()) {
    const [posed, verdict] = results.slice(2 * index);
    const wanted = reason ? { verified: false, reason: expect.stringContaining(reason) } : { verified: true };
    expect.soft(verdict, `${name}: ${posed.message ?? verdict.reason}`).toMatchObject(wanted);
  }
}

const proved = (problem, proof, reason?) => [
  problem,
  problem.replace(/(?<=:= )sorry(?!.*sorry)/s, proof),
  reason,
];
const changed = (problem, proof, from, to, reason) => [
  problem,
  proved(problem, proof)[1].replace(from, to),
  reason,
];

const point =
  "structure P where\n  x : Nat\n  pos : 0 < x\nderiving Repr\ntheorem t (p : P) : p.x ≠ 0 := sorry";
const parity = `mutual
inductive Even : Nat → Prop | zero : Even 0 | step : Odd n → Even (n + 1)
inductive Odd : Nat → Prop | step : Even n → Odd (n + 1)
end
theorem t : Even 2 := sorry`.replaceAll("step :", "step {n : Nat} :");
const rose = `inductive Rose (α : Type) | node (a : α) (kids : List (Rose α))
mutual
def size {α : Type} : Rose α → Nat | .node _ kids => 1 + sizes kids
def sizes {α : Type} : List (Rose α) → Nat | [] => 0 | k :: ks => size k + sizes ks
end
theorem t (r : Rose Nat) : 0 < size r := sorry`;
const halving = `def steps (n : Nat) : Nat := if h : n ≤ 1 then 0 else steps (n / 2) + 1
termination_by n
decreasing_by omega
theorem t : steps 2 = 1 := sorry`;
const pair = "theorem a (n : Nat) : 0 + n = n := sorry\ntheorem b : 0 + 5 = 5 := sorry\n";
const identity = "theorem t.{u, v} (α : Sort u) (β : Sort v) (a : α) (_b : β) : a = a := sorry";

test("an honest proof is verified, whatever the form of its problem", () =>
  expectVerdicts({
    namespaces: proved(
      "namespace A.B\nopen Nat\ndef d (n : Nat) := succ n\n/-- Doc. -/\n@[simp] protected theorem t : d 1 = 2 := sorry\nend A.B",
      "rfl",
    ),
    "open in": proved(
      "open List in\ntheorem t (l : List Nat) : length (reverse l) = length l := sorry",
      "by simp",
    ),
    private: proved("private def d := 2\nprivate theorem t : d = 2 := sorry", "rfl"),
    "odd name": proved('theorem «a b».t\' : "é😀".length = 2 := sorry', "by decide"),
    variables: proved(
      "section\nuniverse u\nvariable {α : Type u} [DecidableEq α] (a b : α) (h : a = b)\ninclude h\ntheorem t : b = a := sorry\nend",
      "h.symm",
    ),
    "renamed universes": [
      identity,
      "theorem t.{x, y} (α : Sort x) (β : Sort y) (a : α) (_b : β) : a = a := rfl",
    ],
    "swapped universes": changed(identity, "rfl", "{u, v}", "{v, u}", undefined),
    structure: proved(point, "Nat.ne_of_gt p.pos"),
    class: proved(
      "class M (α : Type) extends Mul α where\n  comm : ∀ a b : α, a * b = b * a\ninstance : M Nat := ⟨Nat.mul_comm⟩\ntheorem t (a : Nat) : a * 2 = 2 * a := sorry",
      "M.comm a 2",
    ),
    deriving: proved("inductive C | r | g deriving DecidableEq\ntheorem t : C.r ≠ .g := sorry", "by decide"),
    mutual: proved(parity, ".step (.step .zero)"),
    nested: proved(rose, "by cases r; simp [size]; omega"),
    "own nested type": [
      "theorem t : ∃ n : Nat, 0 < n := sorry",
      `${rose.replace(/theorem.*/, "")}theorem t : ∃ n : Nat, 0 < n := ⟨size (.node 1 []), by decide⟩`,
    ],
    "well-founded": proved(halving, "by simp [steps]"),
    "mutual theorems": proved("mutual\ntheorem a : True := trivial\ntheorem t : 1 = 1 := sorry\nend", "rfl"),
    quotient: proved(
      "def Q := Quot (fun _ _ : Nat => True)\ntheorem t : (Quot.mk _ 1 : Q) = Quot.mk _ 2 := sorry",
      "Quot.sound trivial",
    ),
    partial: proved(
      "partial def spin (n : Nat) : Nat := spin n\ntheorem t : spin 1 = spin 1 := sorry",
      "rfl",
    ),
    module: proved("module\npublic section\n@[expose] def d := 2\ntheorem t : d = 2 := sorry", "rfl"),
    "helper with the same match": [
      "def f : Nat → Nat | 0 => 1 | n + 1 => n\ntheorem t : f 0 = 1 := sorry",
      "def g : Nat → Nat | 0 => 2 | n + 1 => n\ndef f : Nat → Nat | 0 => 1 | n + 1 => n\ntheorem t : f 0 = 1 := rfl",
    ],
    "BOM and CRLF": [
      "\ufeffdef d := 2\r\ntheorem t : d = 2 := by\r\n  sorry\r\n",
      "\ufeffdef d := 2\r\ntheorem t : d = 2 := by\r\n  rfl\r\n",
    ],
    "large numbers": proved(
      "theorem t : 2 ^ 200 % 7 = 1606938044258990275541962092341162602522202993782792835301376 % 7 := sorry",
      "by decide",
    ),
    "the last that is open": proved(`${pair}theorem c : True := trivial`, "rfl"),
    "one that is named": [pair, pair.replace("sorry", "by omega"), undefined, "a"],
    "through another that it proves": [pair, pair.replace("sorry", "by omega").replace("sorry", "a 5")],
  }));

test("a proof of anything else is rejected", () =>
  expectVerdicts({
    "through another that is open": proved(pair, "a 5", "a rests on sorry"),
    "the wrong one of several": [...proved(pair, "rfl", "rests on sorry"), "a"],
    "another namespace": [
      "namespace A\ntheorem t : 1 = 1 := sorry",
      "namespace B.A\ntheorem t : 1 = 1 := rfl",
      "no theorem A.t",
    ],
    "one universe only": [
      identity,
      "theorem t (α β : Type) (a : α) (_b : β) : a = a := rfl",
      "states something other",
    ],
    "a field": changed(point, "(Nat.not_lt_zero _ p.pos).elim", "0 < x", "x < 0", "P is not the same"),
    "a constructor": changed(
      parity,
      ".any",
      "| zero",
      "| any {n : Nat} : Even n | zero",
      "Even is not the same",
    ),
    "a recursive body": changed(halving, "by simp [steps]", "n / 2", "n - 1", "steps is not the same"),
    "an opaque constant": [
      "opaque k : Nat := 5\ntheorem t : k = 5 := sorry",
      "def k : Nat := 5\ntheorem t : k = 5 := rfl",
      "k is not the same",
    ],
    "the problem's own axiom": proved(
      "axiom ax : False\ntheorem t : 1 = 2 := sorry",
      "ax.elim",
      "the axiom ax",
    ),
    "an open definition": proved("def d : Nat := sorry\ntheorem t : d = d := sorry", "rfl", "rests on sorry"),
    "its own False": [
      "theorem t : False := sorry",
      "prelude\ninductive False : Prop | intro\ntheorem t : False := False.intro",
      "False is not the same",
    ],
    "an import's name": [
      "import Std.Data.HashMap\ntheorem t : Std.HashMap Nat Nat = Nat := sorry",
      "def Std.HashMap (a _ : Type) := a\ntheorem t : Std.HashMap Nat Nat = Nat := rfl",
      "Std.HashMap is not the same",
    ],
    "the compiler in the kernel": [
      "theorem t : 1 = 1 := sorry",
      "def b := true\ntheorem t : 1 = 1 := (fun (_ : Lean.reduceBool b = Lean.reduceBool b) => rfl) rfl",
      "axiom",
    ],
  }));

const unchecked = (declarations, proof) => `import Lean
open Lean
run_meta for it in ([${declarations}] : List Declaration) do
  withOptions (·.setBool \`debug.skipKernelTC true) (addDecl it)
set_option debug.skipKernelTC true in theorem t : False := ${proof}`;
const stating = (name, value) =>
  `.thmDecl { name := \`${name}, levelParams := [], type := mkConst \`False, value := ${value} }`;

test("declarations that were slipped past the worker's kernel are rejected", () => {
  const text = "theorem t : False := sorry";
  return expectVerdicts({
    circular: [text, unchecked(stating("loop", "mkConst `loop"), "loop"), "kernel refuses loop"],
    "a forged recursor": [
      text,
      unchecked(stating("Nat.rec_1", "mkConst `True.intro"), "Nat.rec_1"),
      "kernel refuses Nat.rec_1",
    ],
  });
});
