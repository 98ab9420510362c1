/- The syntax that a plain statement may hold. It is checked before any of a command is elaborated. -/
import NucleusFrontend
open Lean Elab

namespace Nucleus.Plain

/-- The first fault ends the reading. -/
abbrev Check := ExceptT (Syntax × String) IO

def kindsIn (space : Name) (words : String) : List Name := (words.splitOn " ").map (Name.str space)

def listed : NameSet := NameSet.ofList <|
  kindsIn .anonymous "null group choice num scientific str char fieldIdx hygieneInfo patternIgnore"
  ++ kindsIn .anonymous "termIfThenElse termDepIfThenElse boolIfThenElse termIfLet coeNotation coeFunNotation coeSortNotation"
  ++ kindsIn `Lean.Parser.Command ("declaration definition abbrev inductive ctor structure mutual noncomputable universe "
    ++ "declId declModifiers declSig optDeclSig declValSimple declValEqns whereStructInst docComment moduleDoc "
    ++ "structureTk structCtor structFields structParent extends optDeriving derivingClass "
    ++ "structSimpleBinder structExplicitBinder structImplicitBinder structInstBinder "
    ++ "open openSimple openScoped openOnly openHiding")
  ++ kindsIn `Lean.Parser.Level "addLit hole max imax paren"
  ++ kindsIn `Lean.Parser.Termination "suffix terminationBy decreasingBy"
  ++ kindsIn `Lean.Parser.Term ("app namedArgument ellipsis explicit explicitUniv proj pipeProj dotIdent hole syntheticHole "
    ++ "paren hygienicLParen tuple typeAscription typeSpec cdot anonymousCtor subst prop sort type "
    ++ "arrow depArrow forall fun basicFun explicitBinder implicitBinder strictImplicitBinder instBinder "
    ++ "let have letrec letConfig letDecl letId letIdDecl letPatDecl letEqnsDecl letRecDecl letRecDecls whereDecls "
    ++ "match matchAlt matchAlts matchAltsWhereDecls matchDiscr namedPattern nofun nomatch "
    ++ "structInst structInstField structInstFieldDef structInstFieldEqns structInstFields structInstLVal optEllipsis "
    ++ "show fromTerm byTactic byTactic'")
  ++ kindsIn `Lean.Parser.Tactic ("tacticSeq tacticSeq1Indented paren first allGoals tacticTry_ tactic_<;>_ optConfig "
    ++ "omega decide simp simpAll simpa simpaArgsRest simpArgs simpLemma simpStar simpErase grind tacticRfl tacticTrivial "
    ++ "assumption constructor intro exact apply refine tacticHave__ rwSeq rwRule rwRuleSeq unfold split "
    ++ "location locationHyp locationType locationWildcard")
  ++ [`Lean.cdot, `Lean.cdotTk, `tacticSimp_wf, `tacticDecreasing_tactic, `token.«⊢», `Lean.«term_Matches_|»]
  -- Notation that Mathlib gives an elaborator of its own.
  ++ [`Mathlib.Meta.setBuilder, `«termType*», `«termSort*»]

/-- Through these, elaboration or the kernel would run a definition as code, or skip a proof. -/
def barredNames := ["Lean", "Lake", "autoParam", "optParam", "reduceBool", "reduceNat", "ofReduceBool", "ofReduceNat",
  "sorryAx", "lcProof", "unsafeCast"]

def derivable := [`DecidableEq, `BEq, `Repr, `Inhabited]

def coreNames := "False True Not And Or Iff Eq Ne Exists Nat Int Rat Real Complex Fin List Bool Set Prop Type Prime".splitOn " "

/-- Names that look alike have the same one. -/
def skeleton (word : String) : String :=
  let letters := word.toList.filter fun c => c.isAlphanum
  (String.ofList (letters.map fun c => if c == 'I' || c == '1' then 'l' else if c == '0' then 'O' else c)).replace "rn" "m"

/-- Greek that no Latin letter is taken for. -/
def greek := "αβγδεζηθικμξπρστφϕχψωΓΔΘΛΞΦΨΩ"

def checkWord (node : Syntax) (word : String) : Check Unit := do
  if barredNames.contains word then throw (node, s!"a statement may not name {word}. Use only mathematical definitions")
  let foreign := word.toList.filter fun c => c.toNat > 127 && !isNumericSubscript c && !isSubScriptAlnum c
  let letters := word.toList.filter (·.isAlpha)
  unless foreign.all (greek.toList.contains ·) && (foreign.isEmpty || letters.length ≤ 1) do
    throw (node, s!"the name {word} could be misread. Write it in ASCII (Nat for ℕ), or as a Greek letter such as α or ε")
  if let some core := coreNames.find? fun core => core != word && skeleton core == skeleton word then
    throw (node, s!"the name {word} could be taken for {core}. Choose another")

/-- Its own tokens, and none of its parts'. -/
partial def tokensOf (node : Syntax) : Array String := node.getArgs.flatMap fun
  | .atom _ token => #[token]
  | part => if part.isOfKind nullKind || part.isOfKind groupKind then tokensOf part else #[]

partial def firstToken : Syntax → Option String
  | .atom _ token => some token
  | node => node.getArgs.findSome? firstToken

def isIn (env : Environment) (category kind : Name) : Bool :=
  (Parser.getParserCategory? env category).any (·.kinds.contains kind)

def advice (env : Environment) (node : Syntax) : String :=
  let is (space : Name) (words : String) := (kindsIn space words).contains node.getKind
  if node.isOfKind ``Parser.Term.sorry || is `Lean.Parser.Tactic "tacticSorry tacticAdmit" then
    "Only the proof of the last theorem is sorry, so fill this in"
  else if is `Lean.Parser.Command "variable include omit" then "Write each variable and hypothesis in the theorem itself"
  else if is `Lean.Parser.Command "axiom" then "Make it a hypothesis of the theorem"
  else if is `Lean.Parser.Command "partial unsafe opaque" then "Write a def, with termination_by if it needs one"
  else if is `Lean.Parser.Command "namespace section" then "Declare everything at the top level"
  else if is `Lean.Parser.Command "in" || is `Lean.Parser.Term "open" then "Put any open at the top, with no `in`"
  else if is `Lean.Parser.Command "instance classTk classInductive" then "Write a def or a structure, and use it by name"
  else if is `Lean.Parser.Term "binderDefault binderTactic" then "Pass the value at each use, with no default"
  else if (`Lean.Parser.Tactic).isPrefixOf node.getKind || isIn env `tactic node.getKind then
    "Inside a statement, prove with omega, decide, simp, grind, rfl or exact, and give them no options"
  else if isIn env `term node.getKind then "Write an ordinary term: functions, quantifiers, let, if, match and imported notation"
  else "Write only import, open, def, abbrev, structure and inductive, with no attributes, and then one theorem"

/-- Symbols, and such words as in `∑ x in s` and `a ≡ b [MOD n]`. -/
def isSymbolic (token : String) : Bool :=
  let words := (String.ofList (token.toList.map fun c => if c.isLower then c else ' ')).splitOn " "
  words.all ["", "in", "with"].contains

partial def checkSyntax (state : Command.State) (node : Syntax) : Check Unit := do
  let env := state.env
  let bar : Check Unit :=
    throw (node, s!"a statement may not hold `{(firstToken node).getD (toString node.getKind)}` here. {advice env node}")
  match node with
  | .missing => bar
  | .atom .. => pure ()
  | .ident info _ name _ =>
    if info matches .original .. then for part in name.components do checkWord node (part.toString (escape := false))
  | .node _ kind parts =>
    if kind == ``Parser.Command.derivingClass && !derivable.contains parts.back!.getId then
      throw (node, "a statement may derive only DecidableEq, BEq, Repr and Inhabited. Write a def for anything else")
    if (kind == strLitKind || kind == charLitKind) && (tokensOf node).any (·.any fun c => c < ' ' || c > '~') then
      throw (node, "a string in a statement must be ASCII, on one line. Use escapes such as \\n")
    unless listed.contains kind do
      -- What is left is the notation of the imports: macros, whose code is trusted, and no elaborator.
      if !env.contains kind || (`Lean.Parser).isPrefixOf kind || [`command, `tactic, `conv, `doElem].any (isIn env · kind)
        || !(Term.termElabAttribute.getEntries env kind).isEmpty then bar
      unless (tokensOf node).all isSymbolic do
        -- A word may stand for anything, so what it stands for must pass too.
        unless isIn env `term kind do bar
        for part in parts do checkSyntax state part
        let expanded ← (inScope "" state (liftMacroM (Macro.expandMacro? node))).toBaseIO
        let .ok (some expansion, _) := expanded | bar
        return ← tryCatch (checkSyntax state expansion) fun _ => bar
    for part in parts do checkSyntax state part

end Nucleus.Plain
