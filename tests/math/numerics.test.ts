import { describe, expect, test } from "vitest";
import { numericTools } from "../../services/math/tools/numerics.ts";
import { startEngine } from "./python-engine.ts";

const { call, decides, answers, refuses } = startEngine();

test.each(Object.entries(numericTools))("the example of %s holds", async (name, { example }) => {
  expect((await call(name, example)).verdict).toBe("holds");
});

describe("numeric", () => {
  const rounds = (name: string, expression: string, right: string, wrong: string) =>
    decides(name, "numeric", { expression }, right, wrong, "numerical");
  const doubts = (name: string, expression: string, claim: string) =>
    answers(name, "numeric", { expression, claim }, "unknown");
  rounds(
    "forty digits of an integral are decided",
    "integrate(4/(1 + x^2), x, 0, 1)",
    "3.1415926535897932384626433832795028841972",
    "3.1415926535897932384626433832795028841971",
  );
  rounds("a trailing zero is a digit", "1.2049", "1.20", "1.200");
  rounds("a fraction claims equality", "integrate(x^2, x, 0, 1)", "1/3", "333333333/10^9");
  rounds(
    "a small value keeps its digits",
    "integrate(10^-60*exp(-x^2), x, -oo, oo)",
    "1.772*10^-60",
    "1.773e-60",
  );
  rounds(
    "a distant peak is found",
    "integrate(exp(-x^2) + exp(-(x - 1000)^2), x, -oo, oo)",
    "3.544908",
    "1.772454",
  );
  rounds("a singular end is integrated", "integrate(1/sqrt(1 - x^2), x, -1, 1)", "3.141593", "3.141592");
  rounds("a fast oscillation is resolved", "integrate(sin(200*x)^2, x, 0, pi)", "1.570796", "1.570797");
  rounds("a slow series is extrapolated", "sum(1/k^3, k, 1, oo)", "1.2020569", "1.2020568");
  doubts("a pole inside is not stepped over", "integrate(tan(x), x, 0, pi)", "0");
  doubts("a slow divergence is noticed", "integrate(1/x, x, 1, oo)", "100.0");
  doubts("an undamped wave has no integral", "integrate(sin(x), x, 0, oo)", "1");
  doubts("a divergent series is not resummed", "sum(2^k, k, 0, oo)", "-1");
  refuses("a name needs a value", "numeric", { expression: "2*a" }, /define/);
});

describe("roots", () => {
  const between = (equation: string, from: number, to: number) => ({ equation, variable: "z", from, to });
  const finds = (name: string, given: Record<string, unknown>, right: string, wrong: string) =>
    decides(name, "roots", given, right, wrong, "numerical");
  finds("the smallest root is rounded", between("z*tan(z) = sqrt(64 - z^2)", 0, 8), "1.395466", "1.395465");
  finds("swapped digits are noticed", between("-z*cot(z) = sqrt(25 - z^2)", 0, 10), "2.595739", "2.595793");
  finds(
    "poles are not roots",
    between("tan(z) = z", 0, 8),
    "[4.4934, 7.7253]",
    "[1.5708, 4.4934, 4.7124, 7.7253]",
  );
  finds("a root beside a pole is found", between("tan(z) = 10^6", 0, 3), "1.5707953", "1.5707963");
  finds("a root that only touches is found", { ...between("1 + cos(z)", 0, 10), nth: 2 }, "3*pi", "pi");
  finds(
    "two close roots are parted",
    between("(z - 1.2345)*(z - 1.234501)", 0, 7),
    "[1.234500, 1.234501]",
    "[1.2345]",
  );
  finds("the upper end counts, and the lower does not", between("z^2 - z", 0, 1), "[1]", "[0, 1]");
  answers(
    "the note says how sure the order is",
    "roots",
    { ...between("airyai(-z)", 0, 3), claim: "2.33811" },
    "holds",
    /no proof/,
  );

  answers(
    "roots that crowd together are not listed",
    "roots",
    { ...between("sin(1/z)", 0, 1), claim: "0.3183" },
    "unknown",
    /shorter/,
  );

  test.each(["(z - 1)^2 + 10^-20", "sign(z - 1/3) + 1/2", "(z - 1)^2/(z - 1)", "sin(z) - z + z^3/6"])(
    "%s has no root",
    async (equation) => {
      expect((await call("roots", between(equation, 0, 2))).value).toBe("[]");
    },
  );
});

describe("match", () => {
  const assume = { k: "positive", q: "positive", g: "positive", a: "positive" };
  const incoming = "exp(i*k*x) + r*exp(-i*k*x)";
  const bound = { pieces: ["exp(q*x)", "exp(-q*x)"], variable: "x", at: [0], assume };
  decides("a kink does not match", "match", bound, false, true);
  decides("a delta potential allows a kink", "match", { ...bound, jumps: ["-2*q"] }, true, false);
  decides("a decay rate is solved for", "match", { ...bound, jumps: ["-g"], unknowns: ["q"] }, "g/2", "g");
  decides(
    "a hard wall frees the slope",
    "match",
    { pieces: [0, "sin(pi*x/a)", 0], variable: "x", at: [0, "a"], jumps: ["oo", "oo"], assume },
    true,
    false,
  );
  decides(
    "a delta barrier transmits",
    "match",
    {
      pieces: [incoming, "t*exp(i*k*x)"],
      variable: "x",
      at: [0],
      jumps: ["2*g"],
      unknowns: ["r", "t"],
      find: "abs(t)^2",
      assume,
    },
    "k^2/(k^2 + g^2)",
    "g^2/(k^2 + g^2)",
  );
  decides(
    "a square barrier is tunnelled",
    "match",
    {
      pieces: [incoming, "A*exp(q*x) + B*exp(-q*x)", "t*exp(i*k*x)"],
      variable: "x",
      at: [0, "a"],
      unknowns: ["r", "A", "B", "t"],
      find: "abs(t)^2",
      assume,
    },
    "1/(1 + (k^2 + q^2)^2*sinh(q*a)^2/(4*k^2*q^2))",
    "1/(1 + (k^2 - q^2)^2*sinh(q*a)^2/(4*k^2*q^2))",
  );
  answers(
    "a bound state gives its condition",
    "match",
    {
      pieces: ["A*cos(k*x)", "B*exp(-q*x)"],
      variable: "x",
      at: ["a"],
      unknowns: ["A", "B"],
      assume,
      claim: "k*sin(k*a) - q*cos(k*a)",
    },
    "holds",
    /determinant/,
  );
  refuses("each join needs a point", "match", { ...bound, at: [0, 1] }, /between each two/);
});

describe("converge", () => {
  const element = "(n + 1/2)*delta(m, n) + (sqrt(n)*delta(m, n - 1) + sqrt(m)*delta(n, m - 1))/2";
  decides(
    "a shifted oscillator's levels settle",
    "converge",
    { element },
    "[1/4, 5/4]",
    "[0.2500, 1.2501]",
    "numerical",
  );
  decides(
    "a series is not mistaken for its partial sum",
    "converge",
    { term: "1/n^2", from: 1 },
    "pi^2/6",
    "1.62",
    "numerical",
  );
  answers(
    "levels with no floor do not settle",
    "converge",
    { element: "-n*delta(m, n)", claim: "-39" },
    "unknown",
    /settle/,
  );
  answers(
    "the harmonic series does not converge",
    "converge",
    { term: "1/n", from: 1, claim: "4.3" },
    "unknown",
    /diverges/,
  );
  refuses("the matrix must be Hermitian", "converge", { element: "delta(m, n + 1)" }, /Hermitian/);
  refuses("a 1,000-square matrix is too large", "converge", { element, size: 1000 }, /within 80/);
});
