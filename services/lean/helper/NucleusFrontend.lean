/- Elaborates a text one command at a time, on the calling thread. -/
import Lean
open Lean Elab

namespace Nucleus

def refuse (reason : String) : IO α := throw (IO.userError reason)

def inputOf (text : String) : Parser.InputContext :=
  Parser.mkInputContext text "Input.lean" (normalizeLineEndings := false)

structure Header where
  imports : Array Name
  parser : Parser.ModuleParserState
  messages : MessageLog

def headerOf (text : String) : IO Header := do
  let (header, parser, messages) ← Parser.parseHeader (inputOf text)
  return { imports := ((headerToImports header).map (·.module)).toList.eraseDups.toArray, parser, messages }

def startOf (env : Environment) (autoImplicit : Bool) : Command.State :=
  let options := Options.empty.setBool `autoImplicit autoImplicit |>.setBool `Elab.async false
  Command.mkState env {} (options.setBool `linter.all false |>.setBool `linter.unusedVariables false)

structure Step where
  command : Syntax
  before : Command.State

structure Outcome where
  state : Command.State
  steps : Array Step := #[]
  errors : Array Message := #[]
  trees : Array InfoTree := #[]
  exited : Bool := false

def errorsIn (log : MessageLog) : Array Message := log.toList.toArray.filter (·.severity matches .error)

def inScope (text : String) (state : Command.State) (action : Command.CommandElabM α)
    (cancel : Option IO.CancelToken := none) : IO (α × Command.State) := do
  let context : Command.Context :=
    { fileName := "Input.lean", fileMap := text.toFileMap, snap? := none, cancelTk? := cancel }
  match ← ((action context).run state).toBaseIO with
  | .ok result => return result
  | .error error => refuse (← error.toMessageData.toString)

/-- Each may throw, which ends the reading. -/
structure Watch where
  parsed : Command.State → Syntax → (faults : Array Message) → IO Unit := fun _ _ _ => pure ()
  elaborated : (before after : Command.State) → Syntax → IO Unit := fun _ _ _ => pure ()

/-- `announce` sees each command before it runs. What the commands print is dropped. -/
def elaborate (text : String) (start : Command.State) (parser : Parser.ModuleParserState := {})
    (cancel : Option IO.CancelToken := none) (announce : Syntax → IO Unit := fun _ => pure ())
    (watch : Watch := {}) : IO Outcome := do
  let input := inputOf text
  let mut outcome : Outcome := { state := start }
  let mut parser := parser
  repeat
    let before := outcome.state
    let scope := before.scopes.head!
    let cmdPos := parser.pos
    let (command, next, faults) := Parser.parseCommand input
      { env := before.env, options := scope.opts, currNamespace := scope.currNamespace, openDecls := scope.openDecls }
      parser {}
    parser := next
    outcome := { outcome with errors := outcome.errors ++ errorsIn faults }
    if Parser.isTerminalCommand command && !command.isOfKind ``Parser.Command.import then
      outcome := { outcome with exited := !command.isOfKind ``Parser.Command.eoi }
      break
    watch.parsed before command (errorsIn faults)
    announce command
    let state ← IO.mkRef { before with messages := {}, infoState := { enabled := true } }
    let context : Command.Context :=
      { fileName := input.fileName, fileMap := input.fileMap, cmdPos, snap? := none, cancelTk? := cancel }
    discard <| IO.FS.withIsolatedStreams <| EIO.toBaseIO <|
      Command.withLoggingExceptions (Command.elabCommandTopLevel command) context state
    let after ← state.get
    watch.elaborated before after command
    outcome := {
      state := { after with messages := {}, infoState := {}, traceState := {}, snapshotTasks := #[] }
      steps := outcome.steps.push { command, before }
      errors := outcome.errors ++ errorsIn after.messages
      trees := outcome.trees ++ after.infoState.trees.toArray }
    if let some token := cancel then if ← token.isSet then break
  return outcome

def elaborateFile (text : String) (start : Command.State) (cancel : Option IO.CancelToken := none)
    (announce : Syntax → IO Unit := fun _ => pure ()) : IO Outcome := do
  let header ← headerOf text
  let outcome ← elaborate text start header.parser cancel announce
  return { outcome with errors := errorsIn header.messages ++ outcome.errors }

/-- Gives nothing if the time ran out. Code that never looks at the token is ended by the service. -/
def within (timeMs : Nat) (action : IO.CancelToken → IO α) : IO (Option α) := do
  let token ← IO.CancelToken.new
  let done ← IO.mkRef false
  let deadline := (← IO.monoMsNow) + timeMs
  discard <| IO.asTask (prio := .dedicated) do
    while !(← done.get) && (← IO.monoMsNow) < deadline do IO.sleep 5
    unless ← done.get do token.set
  let result ← (action token).toBaseIO
  done.set true
  if ← token.isSet then return none
  match result with
  | .ok value => return some value
  | .error error => throw error

def clip (text : String) (length := 4000) : String :=
  if text.length ≤ length then text else (text.toList.take length).foldl String.push "" ++ " …"

def refuseFirst (errors : Array Message) : IO Unit := do
  if let some error := errors[0]? then
    refuse s!"line {error.pos.line}, column {error.pos.column + 1}: {clip (← error.data.toString)}"

def placed (position : Position) (fields : List (String × Json)) : Json :=
  Json.mkObj ([("line", toJson position.line), ("column", toJson (position.column + 1))] ++ fields)

def diagnostics (errors : Array Message) : IO Json :=
  toJson <$> (errors.extract 0 20).mapM fun error =>
    return placed error.pos [("text", toJson (clip (← error.data.toString)))]

def userName (name : Name) : Name := (privateToUserName? name).getD name

/-- Lean makes these up, and which text gets which name depends on what came before. -/
def isAuxiliary (name : Name) : Bool := (userName name).isInternalDetail || name.hasMacroScopes

/-- What the file itself declares. -/
def declaredIn (env : Environment) : Array ConstantInfo :=
  env.toKernelEnv.constants.foldStage2 (fun all _ info => all.push info) #[]

end Nucleus
