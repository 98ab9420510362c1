/** Times verdicts on one honest proof. Each candidate's text is new, so no cache could answer. */
import { defineProgram } from "nucleus-runtime/sdk";
import type { Verdict } from "../../services/lean/interface.ts";
import { mustBe, time } from "../timing.ts";

const stated = `def sumTo : Nat → Nat
  | 0 => 0
  | n + 1 => sumTo n + (n + 1)
theorem target (n : Nat) : 2 * sumTo n = n * (n + 1) := by`;

export default defineProgram<undefined, "lean">(async ({ handles }) => {
  await handles.lean.call("pose", "sum", { text: `${stated} sorry\n` });
  let made = 0;
  const timed = (op: string, warmUp: number, count: number) =>
    time({ warmUp, count, inFlight: 1 }, async () => {
      const candidate = `-- ${made++}\n${stated} induction n <;> grind [sumTo]\n`;
      mustBe((await handles.lean.call<Verdict>(op, "sum", { candidate })).verified, true);
    });
  return [await timed("check", 2, 15), await timed("confirm", 0, 3)];
});
