import * as fc from "fast-check";
import { expect, test } from "vitest";
import { expression } from "../services/math/syntax.ts";

const show = (tree) => (tree.call ? `${tree.call}(${tree.args.map(show)})` : (tree.symbol ?? tree.number));
const read = (given) => show(expression.parse(given));
const refusal = (given) => expression.safeParse(given).error?.issues[0].message;

test.each([
  ["x p - p x", "add(mul(x,p),neg(mul(p,x)))"],
  ["-x^2", "neg(pow(x,2))"],
  ["2**3^-n", "pow(2,pow(3,neg(n)))"],
  ["a*b/c*d", "mul(div(mul(a,b),c),d)"],
  ["a/b/c", "div(div(a,b),c)"],
  ["x^2p^2", "mul(pow(x,2),pow(p,2))"],
  ["f(a, b) g (c)", "mul(f(a,b),g,c)"],
  ["sin (x)", "sin(x)"],
  ["2iħ(x + 1)", "mul(2,i,hbar,add(x,1))"],
  ["(2n)!/n!!", "div(factorial(mul(2,n)),factorial2(n))"],
  ["[[1, .5], [1.20E-3, 2e]]", "list(list(1,0.5),list(1.20e-3,mul(2,e)))"],
  ["ℏω − 2π·√2 × ∞ + inf", "add(mul(hbar,omega),neg(mul(2,pi,sqrt(2),oo)),oo)"],
  ["x²y⁻¹ ε₀ k_α", "mul(pow(x,2),pow(y,neg(1)),epsilon_0,k_alpha)"],
  ["a†a^† a^dagger a†²", "mul(dag(a),dag(a),dag(a),pow(dag(a),2))"],
  ["L_+L_- Δx σz", "mul(L_plus,L_minus,Delta_x,sigma_z)"],
  ["½ 质量（ｖ）", "mul(div(1,2),质量(v))"],
])("%s is read as %s", (text, tree) => expect(read(text)).toBe(tree));

test.each([
  ["1/2x", "a/(b*c)"],
  ["1/2 (a + b)", "a/(b*c)"],
  ["√2x", "sqrt(2*x)"],
  ["a^2†", "dag(a)^2"],
  ["sin x", "sin(x)"],
  ["sin^2(x)", "sin(x)^2"],
  ["1 000", "write *"],
  ["<n|x|n>", "kets and bras"],
  ["|0⟩", "kets and bras"],
  ["\\frac{1}{2}", "LaTeX"],
  ["|x|", "abs(x)"],
  ["x = 1", "claim"],
  ["(1, 2)", "square brackets"],
  ["(x", 'expected ")"'],
  ["", "the end"],
  ["x.constructor", "expected an operator"],
  [["pow", 1], "two arguments"],
  [[], "empty"],
  [{ symbol: "x" }, "as text"],
  [2 ** 60, "as text"],
])("%j is refused with advice", (given, advice) => expect(refusal(given)).toContain(advice));

test("the structured form gives the trees of the text, and any other array is a list", () => {
  expect(read(["add", ["mul", "x", "p"], ["neg", ["sin", -0.5]]])).toBe(read("x p - sin(-0.5)"));
  expect(
    read([
      ["x", "y"],
      [0, "-i"],
    ]),
  ).toBe(read("[[x, y], [0, -i]]"));
});

test("length, depth and exponents are bounded, and what is just within is read", () => {
  const nest = (depth) => `${"(".repeat(depth)}x${")".repeat(depth)}`;
  expect([nest(64), `x${"+x".repeat(9998)}`, "1e1000"].map(refusal)).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  for (const deep of [nest(65), `${"-".repeat(9000)}x`, `x${"/x".repeat(9000)}`, `x${"!".repeat(9000)}`])
    expect(refusal(deep)).toContain("at most 64 deep");
  expect(refusal(`x${"+x".repeat(10_000)}`)).toContain("20000 characters");
  expect(refusal("1e1001")).toContain("at most 1000");
});

test("any text gives a tree or a refusal, and never a crash", async () => {
  const piece = fc.constantFrom(..."xe1.0+-*/^()[],!†√²₀_ħω ", "sin", "dagger", "constructor");
  const texts = fc.oneof(fc.string({ unit: piece }), fc.string({ unit: "binary" }));
  await fc.assert(
    fc.property(texts, (text) => (refusal(text) ?? read(text)).length > 0),
    { seed: 1, numRuns: 2000 },
  );
});
