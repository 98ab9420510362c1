/- The goals that an elaborated text leaves open, each also as a statement of its own. -/
import NucleusFrontend
open Lean Elab Meta

namespace Nucleus

/-- Whether `statement`, as a theorem in `base`, has the type `wanted`. -/
def statesAgain (base : Command.State) (statement : String) (wanted : Expr) : IO Bool := do
  let outcome ← elaborate s!"theorem _root_.nucleus_again{statement} := sorry" base
  unless outcome.errors.isEmpty do return false
  let some info := outcome.state.env.find? `nucleus_again | return false
  let same := withTransparency .instances (isDefEq info.type wanted)
  try return (← inScope "" outcome.state (Command.liftTermElabM same)).1 catch _ => return false

def shown (term : Expr) : MetaM String := return (← ppExpr term).pretty 100000

/-- From the most readable to the most exact. -/
def notations : List (List Name) :=
  let typed := [`pp.coercions.types, `pp.funBinderTypes, `pp.numericTypes]
  [[], [`pp.coercions.types, `pp.funBinderTypes], typed, `pp.analyze :: typed, [`pp.all]]

def statementOf (base : Command.State) (binders : Array (Name × Expr)) (target closed : Expr) :
    MetaM (Option String) := do
  if closed.hasMVar || closed.hasFVar || closed.hasSorry then return none
  let levels := (collectLevelParams {} closed).params.toList.filter (!base.scopes.head!.levelNames.contains ·)
  let universes := if levels.isEmpty then "" else ".{" ++ ", ".intercalate (levels.map toString) ++ "}"
  for switches in notations do
    let text ← withOptions ((`pp.proofs :: `pp.deepTerms :: switches).foldl (·.setBool · true)) do
      let binders ← binders.mapM fun (name, type) => return s!" ({name} : {← shown type})"
      return s!"{universes}{String.join binders.toList} : {← shown target}"
    if text.length > 20000 then break
    if ← statesAgain base text closed then return some text
  return none

def constructorsOf (type : Expr) : MetaM (List (String × Json)) := do
  let some name := (← whnfR type).getAppFn.constName? | return []
  let some (.inductInfo info) := (← getEnv).find? name | return []
  return [("constructors", toJson (info.ctors.map fun name => toString (name.updatePrefix .anonymous)))]

/-- Of `target` in the local context. A local definition is replaced by its value, which a binder could not hold. -/
def describeGoal (base : Option Command.State) (target : Expr) : MetaM (List (String × Json)) := do
  let goal := (← mkFreshExprSyntheticOpaqueMVar target).mvarId!
  let text := clip (toString (← Meta.ppGoal goal))
  (← goal.exposeNames).withContext do
    let locals := (← getLCtx).foldl (fun all l => if l.isImplementationDetail then all else all.push l) #[]
    let defined := (locals.filter (·.isLet)).map (·.fvarId)
    let plain (term : Expr) : MetaM Expr := do
      let term ← instantiateMVars term
      if defined.isEmpty then return term.consumeMData else zetaDeltaFVars term defined
    let bound ← (locals.filter (!·.isLet)).mapM fun l => return (l, ← plain l.type)
    let target ← plain target
    let closed := bound.foldr (init := target) fun (l, type) body =>
      .forallE l.userName type (body.abstract #[l.toExpr]) .default
    let context ← bound.mapM fun (l, type) => return Json.mkObj <|
      [("name", toJson (toString l.userName)), ("type", toJson (clip (← shown type))), ("isProof", toJson (← isProp type))]
        ++ (← constructorsOf type)
    let statement ← match base with
      | some base => statementOf base (bound.map fun (l, type) => (l.userName, type)) target closed
      | none => pure none
    return [("text", toJson text), ("context", toJson context), ("target", toJson (clip (← shown target)))]
      ++ (statement.map fun text => ("statement", toJson text)).toList

structure Hole where
  position : Position
  describe : Option Command.State → IO (List (String × Json))

/-- Whether a `sorry` is in the final proof of `goal`. One on a branch that Lean backed out of is not. -/
def survives (hole : Expr) (goal : MVarId) (final : MetavarContext) : Bool :=
  let label (term : Expr) := if term.isAppOfArity ``sorryAx 3 then some term.appArg! else none
  let wanted := (hole.find? (label · |>.isSome)).bind label
  let proof := (instantiateMVarsCore final (.mvar goal)).1
  (proof.find? fun term => term.isAppOf ``sorryAx && (wanted.isNone || label term == wanted)).isSome

/-- `around` is the goal of the nearest tactic, and the state that the outermost one ends in. -/
partial def sorriesIn (tree : InfoTree) (context : Option ContextInfo := none)
    (around : Option (MVarId × MetavarContext) := none) : Array Hole :=
  match tree, context with
  | .context inner tree, _ => sorriesIn tree (inner.mergeIntoOuter? context) around
  | .node info children, some context => Id.run do
    if let .ofTermInfo term := info then
      if term.stx.isOfKind ``Parser.Term.sorry then
        if around.any fun (goal, final) => !survives term.expr goal final then return #[]
        let context := { context with mctx := (around.map Prod.snd).getD context.mctx }
        let describe base := context.runMetaM term.lctx do
          withLocalInstances (term.lctx.decls.toList.filterMap id) do
            describeGoal base (← term.expectedType?.getDM (inferType term.expr))
        return #[{ position := context.fileMap.toPosition (term.stx.getPos?.getD 0), describe }]
    let inner : Option (MVarId × MetavarContext) := match info with
      | .ofTacticInfo { goalsBefore := goal :: _, mctxAfter, .. } =>
        some (goal, (around.map Prod.snd).getD mctxAfter)
      | _ => around
    return children.foldl (fun all child => all ++ sorriesIn child (some context) inner) #[]
  | _, _ => #[]

partial def unsolvedIn (position : Position) (names : NamingContext) (context : Option MessageDataContext) :
    MessageData → Array Hole
  | .withContext context data => unsolvedIn position names context data
  | .withNamingContext names data => unsolvedIn position names context data
  | .nest _ data | .group data | .tagged _ data => unsolvedIn position names context data
  | .compose left right => unsolvedIn position names context left ++ unsolvedIn position names context right
  | .ofGoal goal => context.toArray.map fun { env, mctx, lctx, opts } =>
    let printer : PPContext :=
      { env, mctx, lctx, opts, currNamespace := names.currNamespace, openDecls := names.openDecls }
    { position, describe := fun base => printer.runMetaM (goal.withContext do describeGoal base (← goal.getType)) }
  | _ => #[]

/-- Tactics that fail show goals under the same tag, so the text decides too. -/
def isUnsolved (error : Message) : IO Bool :=
  return error.data.hasTag (· == `Tactic.unsolvedGoals) && (← error.data.toString).startsWith "unsolved goals"

def holesOf (outcome : Outcome) : IO (Array Hole) := do
  let unsolved ← outcome.errors.filterM isUnsolved
  return outcome.trees.flatMap (sorriesIn ·)
    ++ unsolved.flatMap fun error => unsolvedIn error.pos { currNamespace := .anonymous, openDecls := [] } none error.data

def mostGoals := 64

def describeHoles (holes : Array Hole) (base : Option Command.State) : IO Json :=
  toJson <$> (holes.extract 0 mostGoals).mapM fun hole => return placed hole.position (← hole.describe base)

end Nucleus
