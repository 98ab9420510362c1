/-
Writes the declarations that a theorem reaches, as rows for the judge. A row is a letter and whole numbers, and ends
with ";". Names, levels and terms are each numbered in the order of their rows, and a row refers only to earlier ones.
Name 0 is the empty name, and level 0 is zero. Recursors and quotients have no row: only the kernel makes them.

  names         s PREFIX CHARACTER…   n PREFIX NUMBER
  levels        + LEVEL   m LEVEL LEVEL   i LEVEL LEVEL   u NAME
  terms         v INDEX   t LEVEL   c NAME LEVEL…   a TERM TERM   f TYPE BODY   p TYPE BODY   l TYPE VALUE BODY
                # NUMBER   q CHARACTER…   j NAME INDEX TERM
  declarations  A NAME   U NAME (unsafe or partial)   T, O or D NAME TYPE VALUE HINT UNIVERSE…
                C NAME TYPE (a constructor of the next Y)   Y NAME TYPE (a type of the next I)   I PARAMETERS UNIVERSE…
  the theorem   R NAME
-/
import NucleusAxioms
open Lean

namespace Nucleus.Export

structure State where
  rows : String := ""
  names : Std.HashMap Name Nat := {}
  levels : Std.HashMap Level Nat := {}
  terms : Std.HashMap Expr Nat := {}
  seen : NameSet := {}

abbrev M := StateRefT State IO

def row (tag : Char) (numbers : List Nat) : M Unit := modify fun state =>
  { state with rows := (numbers.foldl (fun rows n => rows.push ' ' ++ toString n) (state.rows.push tag)).push ';' }

def characters (text : String) : List Nat := text.toList.map (·.toNat)

def name (it : Name) : M Nat := do
  if let some index := (← get).names[it]? then return index
  match it with
  | .anonymous => return 0
  | .str before text => row 's' ((← name before) :: characters text)
  | .num before number => row 'n' [← name before, number]
  modifyGet fun state => let index := state.names.size + 1; (index, { state with names := state.names.insert it index })

def level (it : Level) : M Nat := do
  if let some index := (← get).levels[it]? then return index
  match it with
  | .zero => return 0
  | .succ a => row '+' [← level a]
  | .max a b => row 'm' [← level a, ← level b]
  | .imax a b => row 'i' [← level a, ← level b]
  | .param a => row 'u' [← name a]
  | .mvar _ => refuse "a declaration has a universe that is not filled in"
  modifyGet fun state => let index := state.levels.size + 1; (index, { state with levels := state.levels.insert it index })

partial def term (it : Expr) : M Nat := do
  if let some index := (← get).terms[it]? then return index
  match it with
  | .mdata _ inner => return ← term inner
  | .bvar index => row 'v' [index]
  | .sort a => row 't' [← level a]
  | .const a levels => row 'c' ((← name a) :: (← levels.mapM level))
  | .app a b => row 'a' [← term a, ← term b]
  | .lam _ type body _ => row 'f' [← term type, ← term body]
  | .forallE _ type body _ => row 'p' [← term type, ← term body]
  | .letE _ type value body _ => row 'l' [← term type, ← term value, ← term body]
  | .lit (.natVal number) => row '#' [number]
  | .lit (.strVal text) => row 'q' (characters text)
  | .proj type index value => row 'j' [← name type, index, ← term value]
  | .fvar _ | .mvar _ => refuse "a declaration has a part that is not filled in"
  modifyGet fun state => let index := state.terms.size; (index, { state with terms := state.terms.insert it index })

def hint : ReducibilityHints → Nat
  | .opaque => 0
  | .abbrev => 1
  | .regular height => height.toNat + 2

partial def constant (env : Kernel.Environment) (judgeHas : Name → Bool) (it : Name) : M Unit := do
  let it := blockOf env it
  if judgeHas it || (← get).seen.contains it then return
  modify fun state => { state with seen := state.seen.insert it }
  let some info := env.find? it | return
  if info.isUnsafe || info.isPartial then return ← row 'U' [← name it]
  for part in termsOf env info do part.getUsedConstants.forM (constant env judgeHas)
  let universes ← info.levelParams.mapM name
  let valued tag value hint := do row tag ([← name it, ← term info.type, ← term value, hint] ++ universes)
  match info with
  | .axiomInfo _ => row 'A' [← name it]
  | .thmInfo info => valued 'T' info.value 0
  | .opaqueInfo info => valued 'O' info.value 0
  | .defnInfo info => valued 'D' info.value (hint info.hints)
  | .inductInfo info =>
    for type in typesOf env info do
      for constructor in type.ctors do row 'C' [← name constructor.name, ← term constructor.type]
      row 'Y' [← name type.name, ← term type.type]
    row 'I' (info.numParams :: universes)
  | _ => pure ()

/-- `getModuleIdx?` would search the list for each module, and Mathlib has thousands. -/
partial def reach (data : NameMap ModuleData) (found : NameSet) (module : Name) : NameSet :=
  if found.contains module then found else
  match data.find? module with
  | some it => it.imports.foldl (reach data · ·.module) (found.insert module)
  | none => found

/-- Leaves out what `trusted`, the problem's imports, give the judge already. -/
def rowsOf (env : Environment) (trusted : Array Name) (root : Name) : IO String := do
  let modules := env.header.moduleNames
  let data : NameMap ModuleData := (modules.zip env.header.moduleData).foldl (fun all (name, it) => all.insert name it) {}
  let shared := trusted.foldl (reach data) {}
  let judgeHas it := (env.getModuleIdxFor? it).any fun index => shared.contains modules[index.toNat]!
  let write : M Unit := do constant env.toKernelEnv judgeHas root; row 'R' [← name root]
  return (← write.run {}).2.rows

end Nucleus.Export
