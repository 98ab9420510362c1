/- Reads a statement that nobody trusts: it runs no code of its own, and its names and symbols mean what they usually do. -/
import NucleusGrammar
open Lean Elab Meta

namespace Nucleus.Plain

def resolves (env : Environment) (state : Command.State) (name : Name) : Bool :=
  !(ResolveName.resolveGlobalName env {} .anonymous state.scopes.head!.openDecls name).isEmpty

partial def nodesIn (node : Syntax) : Array Syntax := node.getArgs.foldl (· ++ nodesIn ·) #[node]

def isTheorem (command : Syntax) : Bool :=
  command.isOfKind ``Parser.Command.declaration && command[1].isOfKind ``Parser.Command.theorem

def wordsOf (node : Syntax) : Array String := (nodesIn node).filterMap fun
  | .atom _ word => some word
  | .ident .. => some ""
  | _ => none

/-- A new name is at the top level, or belongs to a type of this file. So it adds nothing to an imported namespace. -/
def checkDeclared (imported : Environment) (state : Command.State) (id : Syntax) (mayBelong : Bool) : Check Unit := do
  let name := id.getId
  let owner := name.getPrefix
  if isAuxiliary name then throw (id, s!"Lean keeps names such as {name} for itself. Choose another")
  if owner.isAnonymous then
    if resolves imported state name || imported.isNamespace name then
      throw (id, s!"the imports already have {name}. Use theirs, or choose another name")
  else unless mayBelong && !imported.contains owner && state.env.find? owner matches some (.inductInfo _) do
    throw (id, s!"{name} would pass for a part of {owner}. Choose a name with no dot")

def checkCommand (imported : Environment) (state : Command.State) (command : Syntax) : Check Unit := do
  if isTheorem command then
    let value := command[1][3]
    unless [#[":=", "sorry"], #[":=", "by", "sorry"]].contains (wordsOf value) do
      throw (value, "a statement has one theorem, at its end, whose proof is just `:= sorry`. Move proofs to the proof's file")
    for part in [command[0], command[1][1], command[1][2]] do checkSyntax state part
  else checkSyntax state command
  if command.isOfKind ``Parser.Command.open && !(declaredIn state.env).isEmpty then
    throw (command, "an open may change what an earlier name means. Put it before the first definition, or write full names")
  for node in nodesIn command do
    if node.isOfKind ``Parser.Command.declId then checkDeclared imported state node[0] (!isTheorem command)

/-- Where the names begin that are looked up in the scope. A field's or a constructor's is looked up in its type. -/
def scopedNames (command : Syntax) : Array Nat :=
  let members := [``Parser.Command.declId, ``Parser.Command.ctor, ``Parser.Command.structSimpleBinder,
    ``Parser.Term.dotIdent, ``Parser.Term.structInstLVal, ``Parser.Command.derivingClass]
  (nodesIn command).flatMap fun node =>
    let parts := if members.contains node.getKind then #[]
      else if node.isOfKind ``Parser.Term.proj then #[node[0]]
      else if node.isOfKind ``Parser.Term.pipeProj then #[node[0]] else node.getArgs
    parts.filterMap fun part => if part.isIdent then part.getPos?.map (·.byteIdx) else none

/-- Any variable whose type is a class is an instance, so `(_ : Add Nat)` would change what `2 + 2` means. -/
def changesNotation (scope : LocalContext) (type : Expr) : MetaM Bool := do
  let some name ← isClass? type | return false
  if [``Decidable, `Fintype].contains name || (← isProp type) then return false
  forallTelescopeReducing type (whnfType := true) fun _ result => do
    let outputs := (getOutParamPositions? (← getEnv) name).getD #[]
    let isOnTypeVariable ← result.getAppArgs.zipIdx.anyM fun (argument, index) => do
      let .fvar id := argument.getAppFn | return false
      return !outputs.contains index && (scope.find? id).any (!·.isLet (allowNondep := true)) && (← isType argument)
    return !isOnTypeVariable

def checkMeaning (imported : Environment) (before after : Command.State) (command : Syntax) : Check Unit := do
  for info in declaredIn after.env do
    -- Lean evaluates a constant of one of its own types, even while it parses.
    if info.type.getForallBody.getAppFn.constName?.any (`Lean).isPrefixOf && !(info matches .thmInfo _) then
      throw (command, s!"{info.name} has one of Lean's own types. Use only mathematical definitions")
  let written := scopedNames command
  let blocks := (nodesIn command).filterMap fun node =>
    if node[0].isToken "by" then node[1].getPos?.map (·.byteIdx) else none
  let mut seen : FVarIdSet := {}
  for tree in after.infoState.trees do
    for (context, info) in tree.foldInfo (fun context info all => all.push (context, info)) #[] do
      if let .ofTacticInfo { stx, goalsBefore := goal :: _, mctxAfter, .. } := info then
        if stx.isOfKind ``Parser.Tactic.tacticSeq && stx.getPos?.any (blocks.contains ·.byteIdx) then
          let proves : IO Bool := { context with mctx := mctxAfter }.runMetaM {} (goal.withContext (goal.getType >>= isProp))
          unless ← proves do
            throw (stx, "a tactic may only prove, since a reader cannot see what it builds. Write the value itself")
      let .ofTermInfo { stx, expr, lctx, .. } := info | continue
      if stx.isIdent && stx.getPos?.any (written.contains ·.byteIdx) then
        let name := stx.getId
        let hides : Bool := match (instantiateMVarsCore context.mctx expr).1.consumeMData.getAppFn with
          | .fvar id =>
            let isRecursion := !name.isAtomic && (lctx.find? id).any (·.isAuxDecl)
            resolves (if isRecursion then imported else before.env) before name
          | .const constant _ => !imported.contains constant && resolves imported before name
          | _ => false
        if hides then throw (stx, s!"{name} hides another {name} here. Rename it, or write its full name")
      -- What `deriving` writes has instances of its own.
      unless stx.getHeadInfo matches .original .. do continue
      for local_ in lctx do
        if local_.isAuxDecl || seen.contains local_.fvarId then continue
        seen := seen.insert local_.fvarId
        let changes : IO Bool := context.runMetaM lctx (instantiateMVars local_.type >>= changesNotation lctx)
        if ← changes then
          throw (stx, "a variable here is an instance for a fixed type, which could change what notation means. "
            ++ "Take a function instead, or an instance for a type variable")

def read (imported : Environment) (text : String) : IO Outcome := do
  let run (check : Check Unit) : IO Unit := do
    let .error (node, reason) ← check.run | return
    let { line, column } := text.toFileMap.toPosition (node.getPos?.getD 0)
    refuse s!"line {line}, column {column + 1}: {reason}"
  let (tree, _, _) ← Parser.parseHeader (inputOf text)
  unless (wordsOf tree).all ["", "import"].contains do refuse "its header may hold only lines such as `import Std`"
  let header ← headerOf text
  refuseFirst (errorsIn header.messages)
  let watch : Watch := {
    parsed := fun state command faults => do
      refuseFirst faults
      run (checkCommand imported state command)
      let rest := text.toUTF8.extract (command.getTailPos?.getD 0).byteIdx text.utf8ByteSize
      if isTheorem command && rest.data.any (!·.toNat ∈ [10, 32]) then
        run (throw (command, "text follows this theorem. State one theorem, and put definitions and comments before it"))
    elaborated := fun before after command => do
      refuseFirst (errorsIn after.messages)
      run (checkMeaning imported before after command) }
  let outcome ← elaborate text (startOf imported (autoImplicit := false)) header.parser (watch := watch)
  if outcome.exited then refuse "a statement may not hold `#exit`. Remove it"
  return outcome

end Nucleus.Plain
