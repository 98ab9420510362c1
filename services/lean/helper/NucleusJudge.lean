/-
Decides on the worker's rows, which are hostile. The trusted environment only grows, and only through the kernel.
So whatever the rows say, acceptance means that the kernel has checked a proof of the trusted type.
-/
import NucleusAxioms
import NucleusProblem
open Lean

namespace Nucleus.Judge

structure State where
  names : Array Name := #[.anonymous]
  levels : Array Level := #[.zero]
  terms : Array Expr := #[]
  constructors : Array Constructor := #[]
  types : Array InductiveType := #[]
  /-- The constant that stands for one of the candidate's. -/
  standIns : NameMap Name := {}
  /-- The universes of each of its theorems and definitions, and whether it is a theorem. -/
  declared : NameMap (List Name × Bool) := {}
  replay : Array (Name × Declaration) := #[]
  axioms : Array Name := #[]
  root : Option Name := none

abbrev M := ReaderT Axioms (StateRefT State IO)

def malformed : IO α := refuse "the worker sent something that is no proof"
def differs (name : Name) : IO α := refuse s!"{userName name} is not the same as in the problem. Keep it as it is written there"

def lookUp (table : State → Array α) (index : Nat) : M α := do (table (← get))[index]?.getDM malformed
def name := lookUp (·.names)
def level := lookUp (·.levels)
def term := lookUp (·.terms)
def text (characters : List Nat) : String := characters.foldl (·.push <| Char.ofNat ·) ""
def standIn (it : Name) : M Name := return ((← get).standIns.find? it).getD it

def addName (it : Name) : M Unit := modify fun state => { state with names := state.names.push it }
def addLevel (it : Level) : M Unit := modify fun state => { state with levels := state.levels.push it }
def addTerm (it : Expr) : M Unit := modify fun state => { state with terms := state.terms.push it }

partial def bare (it : Expr) : Expr := it.replace fun
  | .mdata _ inner => some (bare inner)
  | .letE name type value body true => some (.letE name (bare type) (bare value) (bare body) false)
  | _ => none

/-- A constant of the candidate's own adds nothing here, as its row is checked by itself. -/
def admit (user : Name) (terms : List Expr) : M Unit := do
  if terms.any (·.hasLooseBVars) then malformed
  let used ← (← read).ofTerms terms
  if let some bad := forbidden used then refuse (restsOn user bad)
  modify fun state => { state with axioms := union state.axioms used }

/-- Any proof of the same statement will do for a theorem, unless the problem leaves it open. -/
def serves (own trusted : ConstantInfo) : M Bool := do
  unless own.levelParams == trusted.levelParams && !trusted.isUnsafe && !trusted.isPartial do return false
  let sameType (_ : Unit) := own.type == bare trusted.type
  match own, trusted with
  | .thmInfo _, .thmInfo _ =>
    if sameType () then return (forbidden (← (← read).ofConstant trusted.name)).isNone else return false
  | .defnInfo a, .defnInfo b => return sameType () && a.value == bare b.value
  | .opaqueInfo a, .opaqueInfo b => return sameType () && a.value == bare b.value
  | _, _ => return false

def addValued (isRoot : Name → Bool) (tag : Char) (own : ConstantVal) (value : Expr) (hint : Nat) : M Unit := do
  let env := (← read).env
  let it := own.name
  if (← get).declared.contains it then malformed
  admit it [own.type, value]
  let hints : ReducibilityHints := match hint with
    | 0 => .opaque
    | 1 => .abbrev
    | height + 2 => .regular height.toUInt32
  let under (name : Name) : ConstantInfo × Declaration :=
    let header := { own with name }
    match tag with
    | 'T' => let it : TheoremVal := { header with value }; (.thmInfo it, .thmDecl it)
    | 'O' => let it : OpaqueVal := { header with value, isUnsafe := false }; (.opaqueInfo it, .opaqueDecl it)
    | _ => let it : DefinitionVal := { header with value, hints, safety := .safe }; (.defnInfo it, .defnDecl it)
  let namesake := env.toKernelEnv.find? it
  let others := if isAuxiliary it then (declaredIn env).filter (isAuxiliary ·.name) else #[]
  let twin ← (namesake.toArray ++ others).findM? (serves (under it).1)
  if let (none, some trusted) := (twin, namesake) then
    let provesIt := tag == 'T' && trusted matches .thmInfo _ && own.type == bare trusted.type
    unless provesIt || isAuxiliary it || isRoot it do differs it
  let count := (← get).replay.size
  let fresh := if namesake.isSome || twin.isSome then Name.num `_candidate count else it
  modify fun state => { state with
    standIns := state.standIns.insert it ((twin.map (·.name)).getD fresh)
    declared := state.declared.insert it (own.levelParams, tag == 'T')
    replay := if twin.isSome && tag != 'T' then state.replay else state.replay.push (it, (under fresh).2) }

def addTypes (parameters : Nat) (universes : List Name) : M Unit := do
  let env := (← read).env.toKernelEnv
  let types ← modifyGet fun state => (state.types.toList, { state with types := #[] })
  let first :: _ := types | malformed
  admit first.name (termsOfTypes types)
  let namesOf (types : List InductiveType) := types.map fun type => type.name :: type.ctors.map (·.name)
  match env.find? first.name with
  | none => modify fun state =>
    { state with replay := state.replay.push (first.name, .inductDecl universes parameters types false) }
  | some (.inductInfo info) =>
    let trusted := typesOf env info
    unless info.levelParams == universes && info.numParams == parameters && namesOf trusted == namesOf types
      && (termsOfTypes trusted).map bare == termsOfTypes types do differs first.name
  | some _ => differs first.name

def readRow (isRoot : Name → Bool) (tag : Char) (numbers : List Nat) : M Unit := do
  match tag, numbers with
  | 's', before :: characters => addName (.str (← name before) (text characters))
  | 'n', [before, number] => addName (.num (← name before) number)
  | '+', [a] => addLevel (.succ (← level a))
  | 'm', [a, b] => addLevel (.max (← level a) (← level b))
  | 'i', [a, b] => addLevel (.imax (← level a) (← level b))
  | 'u', [a] => addLevel (.param (← name a))
  | 'v', [index] => if index < 1000000 then addTerm (.bvar index) else malformed
  | 't', [a] => addTerm (.sort (← level a))
  | 'c', a :: levels => addTerm (.const (← standIn (← name a)) (← levels.mapM level))
  | 'a', [a, b] => addTerm (.app (← term a) (← term b))
  | 'f', [type, body] => addTerm (.lam `x (← term type) (← term body) .default)
  | 'p', [type, body] => addTerm (.forallE `x (← term type) (← term body) .default)
  | 'l', [type, value, body] => addTerm (.letE `x (← term type) (← term value) (← term body) false)
  | '#', [number] => addTerm (.lit (.natVal number))
  | 'q', characters => addTerm (.lit (.strVal (text characters)))
  | 'j', [type, index, value] =>
    if index < 1000000 then addTerm (.proj (← name type) index (← term value)) else malformed
  | 'A', [a] => if let some bad := forbidden #[← name a] then refuse (restsOn `it bad)
  | 'U', [a] => refuse s!"{userName (← name a)} is unsafe or partial, so it proves nothing"
  | 'C', [a, type] =>
    let constructor : Constructor := { name := ← name a, type := ← term type }
    modify fun state => { state with constructors := state.constructors.push constructor }
  | 'Y', [a, type] =>
    let type : InductiveType := { name := ← name a, type := ← term type, ctors := (← get).constructors.toList }
    modify fun state => { state with types := state.types.push type, constructors := #[] }
  | 'I', parameters :: universes =>
    if parameters < 1000000 then addTypes parameters (← universes.mapM name) else malformed
  | 'R', [a] => let root ← name a; modify ({ · with root })
  | _, a :: type :: value :: hint :: universes =>
    unless ['T', 'O', 'D'].contains tag do malformed
    let own : ConstantVal := { name := ← name a, levelParams := ← universes.mapM name, type := ← term type }
    addValued isRoot tag own (← term value) hint
  | _, _ => malformed

def readRows (isRoot : Name → Bool) (rows : String) : M Unit := do
  let mut tag : Option Char := none
  let mut numbers : List Nat := []
  for byte in rows.toUTF8 do
    let character := Char.ofNat byte.toNat
    match tag, character, numbers with
    | none, _, _ => tag := character
    | some it, ';', _ => readRow isRoot it numbers.reverse; tag := none; numbers := []
    | _, ' ', _ => numbers := 0 :: numbers
    | _, _, last :: earlier =>
      unless character.isDigit do malformed
      numbers := (last * 10 + (byte.toNat - 48)) :: earlier
    | _, _, _ => malformed
  if tag.isSome then malformed

/-- With no limit but the service's clock. Older releases of Lean take one limit, and newer ones two. -/
def kernelAdd (env : Kernel.Environment) (declaration : Declaration) : Except Kernel.Exception Kernel.Environment := by
  first | exact env.addDeclCore 0 0 declaration none | exact env.addDeclCore 0 declaration none

/-- Terms are not printed, as that would run the printers of the imports on hostile ones. -/
def faultOf : Kernel.Exception → String
  | .unknownConstant _ name => s!"it uses {name}, which is not declared"
  | .alreadyDeclared _ name => s!"{name} is declared already"
  | .deepRecursion => "it is nested too deeply"
  | .other message => clip message 300
  | _ => "it is not well typed"

/-- Gives the axioms, or throws the reason. With `lemma?`, that theorem may state anything. -/
def decide (problem : Problem) (axioms : Axioms) (rows : String) (lemma? : Option String) : IO (Array Name) := do
  let target := problem.target
  let isRoot (it : Name) := match lemma? with
    | some wanted => !(named #[it] id wanted).isEmpty
    | none => userName it == userName target.name
  let ((), state) ← (do readRows isRoot rows; if lemma?.isNone then admit target.name [target.type] : M Unit).run axioms |>.run {}
  let some root := state.root.filter isRoot | malformed
  let (some (universes, isTheorem), some proof) := (state.declared.find? root, state.standIns.find? root)
    | refuse s!"{userName root} is no theorem"
  let mut env := problem.env.toKernelEnv
  for (name, declaration) in state.replay do
    match kernelAdd env declaration with
    | .ok next => env := next
    | .error fault => refuse s!"Lean's kernel refuses {userName name}: {faultOf fault}"
  if lemma?.isSome then
    if isTheorem then return state.axioms else refuse s!"{userName root} is no theorem"
  -- Its universes may have other names, or the same ones in another order.
  for levels in [target.levelParams, universes] do
    let value := Expr.const proof (levels.map .param)
    let final := Declaration.thmDecl { name := `_verdict, levelParams := target.levelParams, type := target.type, value }
    if kernelAdd env final matches .ok _ then return state.axioms
  refuse s!"{userName root} states something other than the problem's theorem"

end Nucleus.Judge
