-- Reversing with an accumulator gives the same list as reversing by definition.
-- Induction alone gets stuck here, so the search must find a lemma about any accumulator.

def backwards : List Nat → List Nat
  | [] => []
  | x :: xs => backwards xs ++ [x]

def backwardsOnto : List Nat → List Nat → List Nat
  | [], done => done
  | x :: xs, done => backwardsOnto xs (x :: done)

theorem backwardsOnto_nil (xs : List Nat) : backwardsOnto xs [] = backwards xs := by
  sorry
