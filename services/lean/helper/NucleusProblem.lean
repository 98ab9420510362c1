/- Reads a problem: which theorem is to be proved, and what comes before it. -/
import NucleusGoals
import NucleusPlain
open Lean Elab Meta

namespace Nucleus

structure Problem where
  env : Environment
  target : ConstantInfo
  description : Json

structure Stated where
  step : Step
  info : ConstantInfo
  (name signature proof : Syntax)

/-- By shape, so that a library's own keyword, such as `lemma`, counts too. -/
partial def declarationsIn (node : Syntax) : Array (Syntax × Syntax × Syntax) :=
  if node[1].isOfKind ``Parser.Command.declId && node[2].isOfKind ``Parser.Command.declSig then
    #[(node[1], node[2], node[3])]
  else node.getArgs.flatMap declarationsIn

def theoremsOf (outcome : Outcome) : Array Stated :=
  let env := outcome.state.env
  outcome.steps.flatMap fun step => (declarationsIn step.command).filterMap fun (name, signature, proof) => do
    let written := name[0].getId
    let full := if (`_root_).isPrefixOf written then written.replacePrefix `_root_ .anonymous
      else step.before.scopes.head!.currNamespace ++ written
    let info ← [full, mkPrivateName env full].findSome? fun name =>
      if step.before.env.contains name then none else env.find? name
    guard (info matches .thmInfo _)
    return { step, info, name, signature, proof }

/-- A full name, or else the end of exactly one. -/
def named (all : Array α) (nameOf : α → Name) (wanted : String) : Array α :=
  let exact := all.filter fun one => toString (userName (nameOf one)) == wanted
  if exact.isEmpty then all.filter fun one => (toString (userName (nameOf one))).endsWith s!".{wanted}" else exact

def saysSorry (node : Syntax) : Bool :=
  Option.isSome <| node.find? fun | .atom _ word => word == "sorry" || word == "admit" | _ => false

/-- Recursion and `where` move a sorry out of the theorem's own value. -/
def isOpen (stated : Stated) : Bool :=
  saysSorry stated.proof || (stated.info.value? (allowOpaque := true)).any (·.hasSorry)

def choose (theorems : Array Stated) (wanted : Option String) : IO Stated := do
  let names := ", ".intercalate (theorems.toList.map fun stated => toString (userName stated.info.name))
  if theorems.isEmpty then refuse "it states no theorem. End it with one whose proof is sorry"
  match wanted with
  | some wanted =>
    let #[stated] := named theorems (·.info.name) wanted
      | refuse s!"it has no single theorem {wanted}. Name one of: {names}"
    return stated
  | none =>
    let some stated := (theorems.filter isOpen).back?
      | refuse s!"it has no theorem whose proof is sorry. Write one, or name one of: {names}"
    return stated

def describeDefinition (info : ConstantInfo) : MetaM Json := do
  let (kind, recursive) ← match info with
    | .defnInfo _ => pure ("def", ← isRecursiveDefinition info.name)
    | .thmInfo _ => pure ("theorem", false)
    | .inductInfo type => pure ("inductive", type.isRec)
    | _ => pure ("other", false)
  forallTelescope info.type fun binders result => do
    let explicit ← binders.filterM fun binder => return (← binder.fvarId!.getBinderInfo).isExplicit
    return Json.mkObj [
      ("name", toJson (toString (userName info.name))), ("kind", toJson kind), ("recursive", toJson recursive),
      ("parameters", toJson (← explicit.mapM fun binder => do shown (← inferType binder))),
      ("result", toJson (← shown result))]

/-- Those that somebody wrote, in order. -/
def describeDefinitions : MetaM (Array Json) := do
  let env ← getEnv
  let written ← (declaredIn env).filterMapM fun info => do
    if isAuxiliary info.name || isAuxRecursor env info.name || env.isProjectionFn info.name then return none
    if info matches .ctorInfo _ | .recInfo _ then return none
    if info.type.getAppFn.constName?.any (`Lean).isPrefixOf then return none
    return (declRangeExt.find? env info.name).map fun ranges => (ranges.range.pos.line, info)
  (written.qsort (·.1 < ·.1)).mapM (describeDefinition ·.2)

def offeredTactics (env : Environment) : List String :=
  ["ring", "linarith", "nlinarith", "norm_num", "positivity", "aesop", "grind"].filter fun name =>
    (Parser.runParserCategory env `tactic name) matches .ok _

/-- The binders before the colon are those of the goal that a proof starts with. -/
def firstGoal (stated : Stated) (final : Command.State) (head statement : String) : IO Json := do
  let base := stated.step.before
  let outcome ← elaborate s!"{head}{statement} := sorry" base
  if let (#[], some hole) := (outcome.errors, (← holesOf outcome).back?) then
    return placed ⟨1, 0⟩ (← hole.describe base)
  -- A theorem in a mutual block cannot be stated by itself.
  let whole := forallTelescope stated.info.type fun _ target => describeGoal none target
  return placed ⟨1, 0⟩ (← inScope "" final (Command.liftTermElabM whole)).1

def readProblem (imported : Environment) (text : String) (wanted : Option String) (plain : Bool) : IO Problem := do
  let outcome ← if plain then Plain.read imported text else elaborateFile text (startOf imported (autoImplicit := false))
  refuseFirst outcome.errors
  let theorems := theoremsOf outcome
  let stated ← choose theorems wanted
  let startsAt (step : Step) := (step.command.getPos?.getD 0).byteIdx
  if wanted.isNone && outcome.steps.any fun step => startsAt step > startsAt stated.step && saysSorry step.command then
    refuse "its last sorry is in no named theorem. Make that one, or pick a theorem with --theorem"
  let others := (theorems.filter fun other => isOpen other && other.info.name != stated.info.name).map
    fun other => toString (userName other.info.name)
  if stated.info.type.hasSorry then refuse "the statement of its theorem holds a sorry. Fill that in"
  let bytes := text.toUTF8
  let slice start stop := String.fromUTF8! (bytes.extract start stop)
  let endOf (node : Syntax) := (node.getTailPos?.getD 0).byteIdx
  let start := (stated.step.command.getPos?.getD 0).byteIdx
  let head := slice start (endOf stated.name)
  let statement := slice (endOf stated.name) (endOf stated.signature)
  let (definitions, _) ← inScope "" stated.step.before (Command.liftTermElabM describeDefinitions)
  let description := Json.mkObj [
    ("theorem", toJson (toString (userName stated.info.name))),
    ("others", toJson others), ("preamble", toJson (slice 0 start)), ("head", toJson head), ("statement", toJson statement),
    ("rest", toJson (slice (endOf stated.proof) bytes.size)),
    ("goal", ← firstGoal stated outcome.state head statement), ("definitions", toJson definitions),
    ("tactics", toJson (offeredTactics stated.step.before.env)), ("lean", toJson versionString)]
  return { env := outcome.state.env, target := stated.info, description }

end Nucleus
