/- Runs candidates' code. Nothing that it says afterwards is trusted. -/
import NucleusExport
import NucleusProblem
open Lean Elab

namespace Nucleus.Worker

/-- The usual ways to run code of one's own. This decides when a worker is replaced, and never a verdict. -/
def mayRunCode (command : Syntax) : Bool :=
  let words := ["#eval", "#eval!", "#guard", "run_cmd", "run_elab", "run_meta", "run_tac", "by_elab", "elab", "elab_rules",
    "macro", "macro_rules", "unsafe", "initialize", "simproc", "dsimproc", "simproc_decl", "dsimproc_decl", "extern"]
  let names := [`implemented_by, `tactic, `term_elab, `command_elab, `Lean, `IO, `BaseIO, `EIO, `sat]
  Option.isSome <| command.find? fun
    | .atom _ word => words.contains word
    | .ident _ _ name _ => names.contains name.getRoot
    | _ => false

def submit (imported : Environment) (text wanted : String) (exact : Bool) (trusted : Array Name)
    (announce : Syntax → IO Unit) (cancel : IO.CancelToken) : IO (Json × String) := do
  let outcome ← elaborateFile text (startOf imported (autoImplicit := true)) cancel announce
  let env := outcome.state.env
  let found := (named (declaredIn env) (·.name) wanted).filter fun info => !exact || toString (userName info.name) == wanted
  let rows ← match outcome.errors, found with
    | #[], #[info] => Export.rowsOf env trusted info.name
    | _, _ => pure ""
  let goals ← try describeHoles (← holesOf outcome) none catch _ => pure (Json.arr #[])
  return (Json.mkObj [("errors", ← diagnostics outcome.errors), ("goals", goals)], rows)

/-- The state after a text, and the theorems that it takes as given. -/
structure Base where
  text : String
  state : Command.State
  given : Array Name := #[]

/-- Goes on from the longest text that is known, if a new command begins where that ends. -/
def prepare (imported : Environment) (known : List Base) (preamble lemmas : String)
    (announce : Syntax → IO Unit) : IO (List Base) := do
  let sound (what : String) (outcome : Outcome) : IO Command.State := do
    if let some error := outcome.errors[0]? then refuse s!"in the {what}: {clip (← error.data.toString)}"
    return outcome.state
  let text := preamble ++ "\x00" ++ lemmas
  let first ← (known.find? (·.text == preamble ++ "\x00")).getDM do
    let state ← sound "problem" (← elaborateFile preamble (startOf imported (autoImplicit := false)))
    return { text := preamble ++ "\x00", state }
  let after (base : Base) := String.fromUTF8! (text.toUTF8.extract base.text.utf8ByteSize text.utf8ByteSize)
  let leads (base : Base) := base.text == text ||
    (text.startsWith base.text && base.text.endsWith "\n" && (after base).startsWith "theorem ")
  let nearest := known.foldl (fun best base =>
    if base.text.utf8ByteSize > best.text.utf8ByteSize && leads base then base else best) first
  let base ← if nearest.text == text then pure nearest else do
    let state ← sound "lemmas" (← elaborate (after nearest) nearest.state (announce := announce))
    pure { text, state, given := ((declaredIn state.env).map (·.name)).filter (!first.state.env.contains ·) }
  let others := known.filter fun other => other.text != text && other.text != first.text
  return base :: first :: others.take 14

def attempt (base : Base) (imported : Known) (text : String) (announce : Syntax → IO Unit)
    (cancel : IO.CancelToken) : IO Json := do
  let outcome ← elaborate text base.state {} cancel announce
  if ← cancel.isSet then return .null
  let holes ← holesOf outcome
  let errors ← outcome.errors.filterM fun error => return holes.isEmpty || !(← isUnsolved error)
  let mut fault := if holes.size > mostGoals then some s!"it leaves over {mostGoals} goals" else none
  if errors.isEmpty && (outcome.exited || outcome.steps.size > 1) then
    fault := some "another command follows the proof"
  else if errors.isEmpty && holes.isEmpty then
    let declared ← IO.mkRef (base.given.foldl (·.insert · #[]) {})
    let axioms : Axioms := { env := outcome.state.env, imported, declared }
    match (theoremsOf outcome)[0]? with
    | some stated => fault := (forbidden (← axioms.ofConstant stated.info.name)).map (restsOn `it)
    | none => fault := some "it declares no theorem"
  let errors ← match fault with
    | some text => pure (Json.arr #[placed ⟨1, 0⟩ [("text", toJson text)]])
    | none => diagnostics errors
  return Json.mkObj [("errors", errors), ("goals", ← describeHoles holes base.state)]

end Nucleus.Worker
