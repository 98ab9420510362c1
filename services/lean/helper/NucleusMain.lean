/-
Answers one JSON request a line, as the worker or as the judge. A line of an answer begins with the request's id and a
letter: "=" for the result, "!" for a refusal, "P" for a proof's rows, and "S" if this process should not be used again.
-/
import NucleusJudge
import NucleusWorker
open Lean Nucleus

structure Nucleus.Session where
  /-- A process imports once, since the initializers of its imports change it for good. -/
  loaded : IO.Ref (Option (Array Name × Environment))
  imported : Known
  problems : IO.Ref (List (String × Problem × Known))
  bases : IO.Ref (List Worker.Base)

namespace Nucleus

def field (α : Type) [FromJson α] (request : Json) (key : String) : IO α :=
  IO.ofExcept (request.getObjValAs? α key)

def Session.env (session : Session) : IO Environment := do
  let some (_, env) ← session.loaded.get | refuse "nothing is imported"
  return env

def Session.load (session : Session) (text : String) : IO Json := do
  let { imports, .. } ← headerOf text
  if (← session.loaded.get).isNone then
    unsafe enableInitializersExecution
    let env ← importModules (imports.map ({ module := · })) {} (leakEnv := true) (loadExts := true)
    session.loaded.set (some (imports, env.setMainModule `Input))
  let loaded := (← session.loaded.get).any (·.1 == imports)
  return Json.mkObj [("imports", toJson (imports.map toString)), ("loaded", toJson loaded)]

def Session.asJudge (session : Session) (request : Json) : String → IO Json
  | "pose" => do
    let key ← field String request "key"
    let known ← session.problems.get
    let entry ← (known.lookup key).getDM do
      let wanted := (request.getObjValAs? String "theorem").toOption
      return (← readProblem (← session.env) (← field String request "text") wanted (← field Bool request "plain"), ← IO.mkRef {})
    session.problems.set ((key, entry) :: (known.filter (·.1 != key)).take 31)
    return entry.1.description
  | "judge" => do
    let some (problem, declared) := (← session.problems.get).lookup (← field String request "key")
      | refuse "the problem is not posed"
    let axioms ← Judge.decide problem { env := problem.env, imported := session.imported, declared }
      (← field String request "rows") (request.getObjValAs? String "lemma").toOption
    return Json.mkObj [("axioms", toJson (axioms.map toString))]
  | op => refuse s!"the judge has no op {op}"

def Session.asWorker (session : Session) (request : Json) (say : Char → String → IO Unit) (op : String) : IO Json := do
  -- Said before the command runs, so that its code cannot take it back.
  let trustedBytes := (request.getObjValAs? Nat "trustedBytes").toOption.getD 0
  let announce (command : Syntax) := do
    if command.getTailPos?.all (·.byteIdx > trustedBytes) && Worker.mayRunCode command then say 'S' ""
  let text ← field String request "text"
  match op with
  | "submit" =>
    let submit := Worker.submit (← session.env) text (← field String request "name") (← field Bool request "exact")
      ((← field (Array String) request "imports").map (·.toName)) announce
    let some (report, rows) ← within (← field Nat request "timeMs") submit | return .null
    say 'P' rows
    return report
  | "prepare" =>
    let lemmas ← field String request "lemmas"
    session.bases.set (← Worker.prepare (← session.env) (← session.bases.get) text lemmas announce)
    return .null
  | "attempt" =>
    let base :: _ ← session.bases.get | refuse "nothing is prepared"
    return (← within (← field Nat request "timeMs") (Worker.attempt base session.imported text announce)).getD .null
  | op => refuse s!"the worker has no op {op}"

end Nucleus

def main (arguments : List String) : IO Unit := do
  let [role, toolchain] := arguments | refuse "usage: helper worker|judge TOOLCHAIN"
  initSearchPath toolchain
  let session : Session :=
    { loaded := ← IO.mkRef none, imported := ← IO.mkRef {}, problems := ← IO.mkRef [], bases := ← IO.mkRef [] }
  let (input, output) := (← IO.getStdin, ← IO.getStdout)
  repeat
    let line ← input.getLine
    if line.isEmpty then break
    let request ← IO.ofExcept (Json.parse line)
    let id ← field String request "id"
    let say (tag : Char) (text : String) : IO Unit := do output.putStr s!"\n{id}{tag}{text}\n"; output.flush
    try
      let answer ← match ← field String request "op" with
        | "load" => session.load (← field String request "text")
        | op => if role == "judge" then session.asJudge request op else session.asWorker request say op
      say '=' answer.compress
    catch error => say '!' (toJson (toString error)).compress
