import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { scalarTools } from "../../services/math/tools/scalars.ts";
import { mainPath, startEngine } from "./python-engine.ts";

const { call, decides, answers, refuses } = startEngine();
const over = (expression: string, from: string, to: string, assume = {}) => ({
  expression,
  variable: "x",
  from,
  to,
  assume,
});

test.each(Object.entries(scalarTools))("the example of %s holds", async (name, { example }) => {
  expect(await call(name, example)).toMatchObject({ verdict: "holds", kind: "exact" });
});

describe("simplify", () => {
  const same = (name: string, expression: string, right: string, wrong: string, assume = {}) =>
    decides(name, "simplify", { expression, assume }, right, wrong);
  same("decimals are read exactly", "0.1 + 0.2", "3/10", "3/10 + 10^-40");
  same("nested roots are compared exactly", "sqrt(3 + 2*sqrt(2))", "1 + sqrt(2)", "1 - sqrt(2)");
  same("trigonometric identities are proved", "sin(3*x)", "3*sin(x) - 4*sin(x)^3", "3*sin(x) + 4*sin(x)^3");
  same("a whole number is used as one", "cos(n*pi)", "(-1)^n", "-1", { n: "integer" });
  same("a real number may be negative", "sqrt(ω^2)", "abs(omega)", "omega", { ω: "real" });
  same("Hermite polynomials are the physicists'", "hermite(3, x)", "8*x^3 - 12*x", "x^3 - 3*x");
  same("Laguerre polynomials may be associated", "laguerre(1, 3, x)", "4 - x", "3 - x");
  same(
    "spherical harmonics have the Condon-Shortley phase",
    "Ylm(1, 1, t, f)",
    "-sqrt(3/(8*pi))*sin(t)*exp(i*f)",
    "sqrt(3/(8*pi))*sin(t)*exp(i*f)",
    { t: "real", f: "real" },
  );
  same("Airy's function obeys its equation", "diff(airyai(x), x, 2)", "x*airyai(x)", "-x*airyai(x)");
  same("Bessel functions are differentiated", "diff(besselj(0, x), x)", "-besselj(1, x)", "besselj(1, x)");
  same("an infinite sum is found", "sum(1/(2*k + 1)^4, k, 0, oo)", "pi^4/96", "pi^4/90");
  same("a sum may end at a parameter", "sum(2*l + 1, l, 0, n - 1)", "n^2", "n*(n + 1)", {
    n: "positive integer",
  });
  same("a Boltzmann sum is found", "sum(exp(-b*k), k, 0, oo)", "1/(1 - exp(-b))", "1/(exp(b) - 1)", {
    b: "positive",
  });
  same("declared numbers commute", "x*p - p*x", "0", "i*hbar", { x: "real", p: "real" });
  decides(
    "a decimal claims the rounded value",
    "simplify",
    { expression: "2/3" },
    "0.667",
    "0.666",
    "numerical",
  );
  answers(
    "a tie is not rounded either way",
    "simplify",
    { expression: "1/8", claim: "0.13" },
    "unknown",
    /tie/,
  );
  answers(
    "a missing assumption gives a witness",
    "simplify",
    { expression: "sqrt(a)*sqrt(b)", claim: "sqrt(a*b)" },
    "unknown",
    /at a = .*assume/,
  );
  answers(
    "a branch cut is respected",
    "simplify",
    { expression: "ln(exp(z))", claim: "z", assume: { z: "complex" } },
    "fails",
  );
  answers("a tiny difference is a difference", "simplify", { expression: "erf(20)", claim: "1" }, "fails");
  answers(
    "agreement at samples is no proof",
    "simplify",
    { expression: "abs(x - 1000)", claim: "1000 - x", assume: { x: "positive" } },
    "unknown",
    /sample/,
  );
  answers(
    "division by zero has no value",
    "simplify",
    { expression: "1/(1/0)", claim: "0" },
    "unknown",
    /undefined/,
  );
  answers(
    "a divergent sum has no value",
    "simplify",
    { expression: "sum((-1)^k, k, 0, oo)", claim: "1/2" },
    "unknown",
  );
  decides(
    "an inequality is proved or refuted",
    "simplify",
    { expression: "a/x + a*x", relation: ">=", assume: { a: "positive", x: "positive" } },
    "2*a",
    "21*a/10",
  );
  decides(
    "a strict inequality fails at equality",
    "simplify",
    { expression: "x^2 + 2*x", relation: ">", assume: { x: "real" } },
    "-2",
    "-1",
  );

  test("a value can be given back as a claim", async () => {
    const expression = "conj(z)*exp(1)*abs(y)^(3/2)/(2 + i) + ln(y)*gamma(y) + laguerre(n, 2, y) + step(y)";
    const { value } = await call("simplify", { expression, assume: { y: "real" } });
    expect((await call("simplify", { expression, assume: { y: "real" }, claim: value })).verdict).toBe(
      "holds",
    );
  });

  test("nothing is kept from one call to the next", async () => {
    const given = { expression: "sqrt(y^2)", claim: "y" };
    expect((await call("simplify", { ...given, assume: { y: "positive" } })).verdict).toBe("holds");
    expect((await call("simplify", given)).verdict).toBe("unknown");
  });
});

describe("refusals", () => {
  for (const expression of [
    "x*p - p*x",
    "xp - px",
    "L_x L_y - L_y L_x",
    "sigma_x^2",
    "a*adag",
    "H_hat",
    "a_+ a_-",
    "a†",
    "comm(u, v)",
    "A*B - B*A",
    "ket(0)",
  ])
    refuses(`${expression} is sent to the operator tool`, "simplify", { expression }, /tool operator/);
  refuses(
    "a claim is searched for operators too",
    "simplify",
    { expression: "x", claim: "p" },
    /tool operator/,
  );
  for (const expression of ["9^9^9", "(10^9)!", "hermite(100000, x)"])
    refuses(`${expression} is too large`, "simplify", { expression }, /too large/);
  refuses("an unknown function is named", "simplify", { expression: "f(x)" }, /write f\*/);
  refuses(
    "an unknown assumption is named",
    "simplify",
    { expression: "x", assume: { x: "> 0" } },
    /positive/,
  );
  refuses(
    "a circular definition is named",
    "simplify",
    { expression: "a", define: { a: "b", b: "a" } },
    /itself/,
  );
});

describe("integrate", () => {
  answers(
    "a closed form that numbers contradict is dropped",
    "integrate",
    { ...over("exp(i*(n - m)*x)", "0", "2*pi", { n: "integer", m: "integer" }), claim: "0" },
    "fails",
    /dropped/,
  );
  const box = { L: "positive", n: "positive integer" };
  decides(
    "a moment in a box is found for every level",
    "integrate",
    over("2/L*x^2*sin(n*pi*x/L)^2", "0", "L", box),
    "L^2*(1/3 - 1/(2*n^2*pi^2))",
    "L^2*(1/3 - 1/(n^2*pi^2))",
  );
  decides(
    "a Gaussian moment is found",
    "integrate",
    over("x^4*e^(-a*x^2)", "-oo", "oo", { a: "positive" }),
    "3*sqrt(pi)/(4*a^(5/2))",
    "3*sqrt(pi)/(8*a^(5/2))",
  );
  decides("an odd integrand gives zero", "integrate", over("x*exp(-x^2)", "-oo", "oo"), "0", "1/2");
  decides(
    "integrals nest",
    "integrate",
    over("integrate(integrate(abs(Ylm(1, 1, x, f))^2*sin(x)*r^2*exp(-r), f, 0, 2*pi), r, 0, oo)", "0", "pi"),
    "2",
    "1",
  );
  decides("an oscillating tail is confirmed", "integrate", over("sin(x)/x", "0", "oo"), "pi/2", "pi");
  decides(
    "a Fourier transform is found",
    "integrate",
    over("exp(-abs(x))*cos(k*x)", "-oo", "oo", { k: "positive" }),
    "2/(1 + k^2)",
    "1/(1 + k^2)",
  );
  decides("a delta function picks a value", "integrate", over("delta(2*x - 2)*x^2", "-oo", "oo"), "1/2", "1");
  decides(
    "an antiderivative may differ by a constant",
    "integrate",
    { expression: "sin(x)*cos(x)", variable: "x" },
    "7 - cos(x)^2/2",
    "cos(x)^2/2",
  );
  answers(
    "orthogonality fails where the levels are equal",
    "integrate",
    { ...over("sin(n*x)*sin(m*x)", "0", "pi", { n: "positive integer", m: "positive integer" }), claim: "0" },
    "fails",
  );
  answers(
    "a conditional result asks for assumptions",
    "integrate",
    { ...over("exp(-a*x)", "0", "oo"), claim: "1/a" },
    "unknown",
    /only if.*assume/,
  );
  answers(
    "a divergent integral says so",
    "integrate",
    { ...over("1/x^2", "-1", "1"), claim: "-2" },
    "fails",
    /diverges/,
  );
  answers(
    "a principal value is not an integral",
    "integrate",
    { ...over("1/x", "-1", "1"), claim: "0" },
    "unknown",
  );
  answers(
    "a pole that depends on a parameter is noticed",
    "integrate",
    { ...over("1/(x - a)^2", "0", "1", { a: "positive" }), claim: "1/(a*(a - 1))" },
    "unknown",
  );
});

describe("limit and series", () => {
  answers(
    "a kink has no series",
    "series",
    { expression: "abs(x)", variable: "x", order: 2, claim: "x" },
    "unknown",
    /below/,
  );
  const at = (expression: string, to: string, more = {}) => ({ expression, variable: "x", to, ...more });
  decides(
    "a limit may have a parameter",
    "limit",
    at("(1 + a/x)^x", "oo", { assume: { a: "real" } }),
    "exp(a)",
    "1",
  );
  decides("a limit may be infinite", "limit", at("1/x", "0", { side: "left" }), "-oo", "oo");
  answers(
    "two sides that differ give no limit",
    "limit",
    at("abs(x)/x", "0", { claim: "1" }),
    "unknown",
    /from the left/,
  );
  answers("an oscillation has no limit", "limit", at("sin(x)", "oo", { claim: "0" }), "unknown");
  answers(
    "a limit that depends on a sign is not guessed",
    "limit",
    at("exp(-a*x)", "oo", { claim: "0" }),
    "unknown",
  );
  decides(
    "a series may start at a pole",
    "series",
    { expression: "1/(exp(x) - 1)", variable: "x", order: 1 },
    "1/x - 1/2 + x/12",
    "1/x - 1/2 + x/6",
  );
  decides(
    "a series may be about infinity",
    "series",
    { expression: "sqrt(x^2 + 1)", variable: "x", about: "oo", order: 1 },
    "x + 1/(2*x)",
    "x + 1/x",
  );
});

describe("solve", () => {
  const one = (equation: string, assume = {}) => ({ equations: [equation], unknowns: ["x"], assume });
  decides(
    "a claim must list the complex solutions too",
    "solve",
    one("x^3 = 1"),
    "[1, (-1 + i*sqrt(3))/2, (-1 - i*sqrt(3))/2]",
    "1",
  );
  decides(
    "assumptions choose among solutions",
    "solve",
    one("diff(a/x^2 + x^2, x) = 0", { a: "positive", x: "positive" }),
    "a^(1/4)",
    "a^(1/2)",
  );
  decides("squaring adds no solution", "solve", one("sqrt(x + 2) = x", { x: "real" }), "2", "[2, -1]");
  decides("a zero divisor is no solution", "solve", one("x^2/x"), "none", "0");
  decides(
    "a quadratic with parameters has both roots",
    "solve",
    one("(a - x)*(-a - x) = b^2"),
    "[sqrt(a^2 + b^2), -sqrt(a^2 + b^2)]",
    "[sqrt(a^2 + b^2)]",
  );
  decides(
    "a system is solved",
    "solve",
    { equations: ["x^2 + y^2 = 5", "x*y = 2"], unknowns: ["x", "y"] },
    "[[1, 2], [2, 1], [-1, -2], [-2, -1]]",
    "[[1, 2], [2, 1]]",
  );
  answers(
    "a list cannot hold infinitely many solutions",
    "solve",
    { ...one("sin(x)"), claim: "[0, pi]" },
    "fails",
    /leaves out/,
  );
  answers(
    "a solution is not taken for all of them",
    "solve",
    { ...one("x + sin(x)"), claim: "0" },
    "unknown",
  );
});

describe("the caller's text", () => {
  const folder = mkdtempSync(join(tmpdir(), "nucleus-audit-"));
  const log = join(folder, "compiled");
  afterAll(() => rmSync(folder, { recursive: true }));
  const audit = `
import os, runpy, sys
log = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
sys.addaudithook(lambda event, args: event == "compile" and os.write(log, repr(args[0]).encode()))
eval("'control'")
runpy.run_path(sys.argv[2], run_name="__main__")`;
  const audited = startEngine(["-c", audit, log, mainPath]);

  test("is never compiled, whether it is a name, a function or a number", async () => {
    const given = { variable: "canary_x", assume: { canary_a: "positive" } };
    const results = [
      await audited.call("integrate", { ...given, expression: "exp(-canary_a*canary_x)", from: 0, to: "oo" }),
      await audited.call("simplify", { expression: "sum(1/canary_k!, canary_k, 0, oo)" }),
      await audited.call("roots", { equation: "besselj(0, canary_x)", variable: "canary_x", from: 2, to: 3 }),
      await audited.send("simplify", { expression: { symbol: "print('canary')" } }),
    ];
    expect(results.map(({ value }) => value)).toEqual([
      "1/canary_a",
      "exp(1)",
      "[2.40482555770]",
      "print('canary')",
    ]);
    for (const expression of [{ number: "canary()" }, { call: "sympify", args: [{ symbol: "canary" }] }])
      await expect(audited.send("simplify", { expression })).rejects.toThrow(/malformed|not a function/);
    const compiled = readFileSync(log, "utf8");
    expect([compiled.includes("'control'"), compiled.includes("canary")]).toEqual([true, false]);
  });
});
