/-- The sum of the first `n` odd numbers. -/
def odds : Nat → Nat
  | 0 => 0
  | n + 1 => odds n + (2 * n + 1)

theorem odds_eq_square (n : Nat) : odds n = n ^ 2 := sorry
