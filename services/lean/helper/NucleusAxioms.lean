/- Which axioms a constant rests on. -/
import NucleusFrontend
open Lean

namespace Nucleus

def allowedAxioms : Array Name := #[``propext, ``Classical.choice, ``Quot.sound]

/-- Types that are declared together count as one, with their constructors and recursors. That leaves no cycle. -/
partial def blockOf (env : Kernel.Environment) (name : Name) : Name :=
  match env.find? name with
  | some (.inductInfo info) => info.all.headD name
  | some (.ctorInfo info) => blockOf env info.induct
  | some (.recInfo info) => info.all.headD name
  | _ => name

def typesOf (env : Kernel.Environment) (block : InductiveVal) : List InductiveType :=
  let typeOf name := ((env.find? name).map (·.type)).getD default
  block.all.map fun name =>
    let constructors := match env.find? name with
      | some (.inductInfo info) => info.ctors
      | _ => []
    { name, type := typeOf name, ctors := constructors.map fun name => { name, type := typeOf name } }

def termsOfTypes (types : List InductiveType) : List Expr :=
  types.flatMap fun type => type.type :: type.ctors.map (·.type)

def termsOf (env : Kernel.Environment) : ConstantInfo → List Expr
  | .inductInfo info => termsOfTypes (typesOf env info)
  | .defnInfo info => [info.type, info.value]
  | .thmInfo info => [info.type, info.value]
  | .opaqueInfo info => [info.type, info.value]
  | info => [info.type]

abbrev Known := IO.Ref (Std.HashMap Name (Array Name))

/-- What is known of imported constants holds for as long as the process, and the rest for one environment. -/
structure Axioms where
  env : Environment
  imported : Known
  declared : Known

def union (some more : Array Name) : Array Name :=
  more.foldl (fun all name => if all.contains name then all else all.push name) some

mutual
partial def Axioms.ofConstant (axioms : Axioms) (name : Name) : IO (Array Name) := do
  let env := axioms.env.toKernelEnv
  let name := blockOf env name
  let some info := env.find? name | return #[]
  let known := if (axioms.env.getModuleIdxFor? name).isSome then axioms.imported else axioms.declared
  if let some found := (← known.get)[name]? then return found
  known.modify (·.insert name #[])
  let found ← if info matches .axiomInfo _ then pure #[name] else axioms.ofTerms (termsOf env info)
  known.modify (·.insert name found)
  return found

partial def Axioms.ofTerms (axioms : Axioms) (terms : List Expr) : IO (Array Name) := do
  let mut found := #[]
  for term in terms do
    for name in term.getUsedConstants do found := union found (← axioms.ofConstant name)
  return found
end

def forbidden (axioms : Array Name) : Option Name := axioms.find? (!allowedAxioms.contains ·)

def restsOn (user used : Name) : String :=
  if used == ``sorryAx then s!"{userName user} rests on sorry (the axiom sorryAx)"
  else s!"{userName user} rests on the axiom {userName used}, and only propext, Classical.choice and Quot.sound are allowed"

end Nucleus
