def triangle : Nat → Nat
  | 0 => 0
  | n + 1 => triangle n + (n + 1)

theorem gauss (n : Nat) : 2 * triangle n = n * (n + 1) := by
  sorry
