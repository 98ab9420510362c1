/** Where a literal reading would give a verdict that the caller did not ask for, and where the engine gives up. */
import { expect, test } from "vitest";
import { expression } from "../../services/math/syntax.ts";
import { mainPath, startEngine } from "./python-engine.ts";

const { send, call, answers, refuses } = startEngine();

for (const [tool, given, claim] of [
  ["simplify", "hbar/sqrt(2)", "0.707*hbar"],
  ["simplify", "exp(x/3)", "exp(0.333*x)"],
  ["simplify", "(sin(x)^2 + cos(x)^2)/3", "0.333"],
  ["numeric", "i/3", "0.333*i"],
  ["matrix", "sigma_x/sqrt(2)", "0.707*sigma_x"],
] as const)
  answers(`${claim} may be ${given}, rounded`, tool, { expression: given, claim }, "unknown", /rounded/);
answers("rounding excuses no more", "simplify", { expression: "hbar/sqrt(2)", claim: "0.717*hbar" }, "fails");

const phase = { expression: "abs(exp(i*t))", claim: "1" };
answers("an undeclared name may have been meant as real", "simplify", phase, "unknown", /real or complex/);
answers("or as positive", "simplify", { expression: "sqrt(m^2*c^4)", claim: "m*c^2" }, "unknown", /positive/);
answers("a complex name is no phase", "simplify", { ...phase, assume: { t: "complex" } }, "fails");

refuses("a commutator of any names", "simplify", { expression: "H*x - x*H", claim: "0" }, /like operators/);
refuses("or one across the claim", "simplify", { expression: "H*x + 1", claim: "1 + x*H" }, /like operators/);
test.each([
  { expression: "H*x", claim: "x*H", assume: { H: "real", x: "real" } },
  { expression: "m*c^2", claim: "c^2*m" },
])("declared numbers and small letters commute across the claim: %j", async (given) => {
  expect(await call("simplify", given)).toMatchObject({ verdict: "holds" });
});

const sum = { expression: expression.parse("1 + 1"), claim: expression.parse("2") };

test("the engine keeps to the call's time limit, and answers the next", async () => {
  const slow = { ...sum, expression: expression.parse("integrate(exp(-x^4)*sin(x^3), x, 0, oo)") };
  const note = expect.stringContaining("math.timeMs");
  expect(await send("simplify", slow, 1)).toMatchObject({ verdict: "unknown", note });
  expect(await send("simplify", sum)).toMatchObject({ verdict: "holds" });
});

const dying = startEngine([
  "-c",
  `import os, runpy, sys
os.register_at_fork(after_in_child=lambda: os._exit(1))
runpy.run_path(sys.argv[1], run_name="__main__")`,
  mainPath,
]);

test("a fork that dies gives an unknown result", async () => {
  const note = expect.stringContaining("math.memoryMb");
  expect(await dying.send("simplify", sum)).toEqual({ kind: "exact", verdict: "unknown", note });
});
