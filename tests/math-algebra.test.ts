import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { runOperatorTool } from "../services/math/algebra/index.ts";
import { expression } from "../services/math/syntax.ts";
import { operatorTools } from "../services/math/tools/operators.ts";
import { components, draw, expressions, modes } from "./math/crosscheck-expressions.ts";

type Fields = Record<string, unknown>;

function run(input: Fields) {
  const tool = "ket" in input ? "fock" : "operator";
  return runOperatorTool(tool, operatorTools[tool].input(expression).parse(input));
}

const verdict = (left: string, claim: string | undefined, fields: Fields) =>
  run({ expression: left, claim, ...fields }).verdict;

const xp = { pairs: [["x", "p"]] };
const boson = { bosons: ["a"], define: { N: "dag(a)*a" } };
const bosons = { bosons: ["a", "b"] };
const fermion = { fermions: ["c"], define: { n: "dag(c)*c" } };
const fermions = { fermions: ["c_1", "c_2", "c_3"] };
const angular = { angular: ["L", "S"], define: { J: "L + S" } };
const pauli = { pauli: ["sigma"] };
const displaced = { bosons: ["a"], complex: ["z"], define: { D: "exp(z*dag(a) - conj(z)*a)" } };
const oscillator = { bosons: ["a"], define: { x: "sqrt(hbar/(2*m*omega))*(a + dag(a))" } };
const orbital = {
  pairs: [..."xyz"].map((axis) => [axis, `p_${axis}`]),
  define: { L_x: "y*p_z - z*p_y", L_y: "z*p_x - x*p_z", L_z: "x*p_y - y*p_x" },
};
const between = (bra: string, ket: string) => ({ ...boson, bra: { a: bra }, ket: { a: ket } });
const multiplet = { angular: ["L"], ket: { L: ["j", "m"] } };

// biome-ignore format: a table
const claims: [expression: string, right: string, wrong: string, fields: Fields][] = [
  ["x*p - p*x", "i*hbar", "0", xp],
  ["comm(x^2, p^2)", "2*i*hbar*(x*p + p*x)", "4*i*hbar*x*p", xp],
  ["(x*p)^2", "x^2*p^2 - i*hbar*x*p", "x^2*p^2 + i*hbar*x*p", xp],
  ["[p, x^3]", "-3*i*x^2", "-3*i*hbar*x", { ...xp, define: { hbar: 1 } }],
  ["dag(x*p)", "p*x", "x*p", xp],
  ["commutator(p, sin(k*x))", "-i*hbar*k*cos(k*x)", "i*hbar*k*cos(k*x)", xp],
  ["comm(L_x, L_y) + comm(L^2, L_z)", "i*hbar*L_z", "0", orbital],
  ["L_+ L_-", "L^2 - L_z^2 + hbar*L_z", "L^2 - L_z^2 - hbar*L_z", angular],
  ["J^2", "L^2 + S^2 + 2*dot(L, S)", "L^2 + S^2 + dot(L, S)", angular],
  ["comm(J_plus, J_minus)", "2*hbar*J_z", "hbar*J_z", angular],
  ["S_x*S_y", "i*hbar*S_z/2", "i*hbar*S_z", { spins: { S: "1/2" } }],
  ["S_x^3", "hbar^2*S_x", "hbar*S_x^2", { spins: { S: 1 } }],
  ["acomm(sigma_plus, sigma_minus)", "1", "4", pauli],
  ["dag(a)^2*a^2", "N*(N - 1)", "N*(N + 1)", boson],
  ["comm(a*b, dag(a)*dag(b))", "dag(a)*a + dag(b)*b + 1", "dag(a)*a + dag(b)*b + 2", bosons],
  ["(c - c†)^2", "-1", "1", fermion],
  ["comm(dag(c_1)*c_2, dag(c_2)*c_3)", "dag(c_1)*c_3", "c_3*dag(c_1)", fermions],
  ["wick((a + dag(a))^2)", "a^2 + 2*N + dag(a)^2", "(a + dag(a))^2", boson],
  ["wick(N^2)", "N^2 - N", "N^2", boson],
  ["wick(c*dag(c))", "-n", "n", fermion],
  ["dag(z*a)", "conj(z)*dag(a)", "z*dag(a)", displaced],
  ["a/(1 + g) + g*a/(1 + g)", "a", "a/(1 + g)", boson],
  ["comm(b, dag(b))", "1", "sqrt(1 - g^2)", { bosons: ["a"], define: { b: "(a + g*dag(a))/sqrt(1 - g^2)" } }],
  ["(sin(t)^2 + cos(t)^2)*a", "a", "cos(2*t)*a", boson],
  ["sqrt(6)*sqrt(-10)*a", "2*i*sqrt(15)*a", "7745966692414834*i*a/10^15", boson],
  ["exp(i*pi*n)*c*exp(-i*pi*n)", "-c", "c", fermion],
  ["(-1)^n", "1 - 2*n", "1", fermion],
  ["dag(U)*sigma_z*U", "-sigma_x", "sigma_x", { ...pauli, define: { U: "exp(-i*pi*sigma_y/4)" } }],
  ["exp(2*pi*i*S_y/hbar)", "-1", "1", { spins: { S: "3/2" } }],
  ["e^(-i*t*L_z/hbar)*L_x*e^(i*t*L_z/hbar)", "cos(t)*L_x + sin(t)*L_y", "cos(t)*L_x - sin(t)*L_y", angular],
  ["D^(-1)*a*D", "a + z", "a + conj(z)", displaced],
  ["exp(a)*exp(dag(a))", "exp(1)*exp(dag(a))*exp(a)", "exp(a + dag(a))", boson],
  ["dag(U)*a*U", "cosh(t)*a - sinh(t)*dag(a)", "cosh(t)*a", { ...bosons, define: { U: "exp(t*(a^2 - dag(a)^2)/2)" } }],
  ["exp(i*H*t/hbar)*x*exp(-i*H*t/hbar)", "x + p*t/m", "x - p*t/m", { ...xp, define: { H: "p^2/(2*m)" } }],
  ["x^4", "39*hbar^2/(4*m^2*omega^2)", "39*hbar^2/(2*m^2*omega^2)", { ...oscillator, ket: { a: 2 } }],
  ["(a + dag(a))^6", "20n^3 + 30n^2 + 40n + 15", "20n^3 + 30n^2 + 30n + 15", between("n", "n")],
  ["dag(a)^2", "sqrt((n + 1)*(n + 2))", "sqrt(n*(n + 1))", between("n + 2", "n")],
  ["a^3", "sqrt(n*(n - 1)*(n - 2))", "n^(3/2)", between("n - 3", "n")],
  ["c_2", "-1", "1", { ...fermions, ket: { c_1: 1, c_2: 1, c_3: 0 }, bra: { c_1: 1, c_2: 0, c_3: 0 } }],
  ["dag(D)*(dag(a)*a)^2*D", "abs(z)^4 + abs(z)^2", "abs(z)^4", { ...displaced, ket: { a: 0 } }],
  ["D", "exp(-abs(z)^2/2)*z^2/sqrt(2!)", "z^2/sqrt(2)", { ...displaced, ket: { a: 0 }, bra: { a: 2 } }],
  ["a*exp(i*t*N)", "sqrt(3)*exp(3*i*t)", "sqrt(3)*exp(2*i*t)", between("2", "3")],
  ["L_x^2", "hbar^2*(j*(j + 1) - m^2)/2", "hbar^2*j*(j + 1)/3", multiplet],
  ["L_plus", "hbar*sqrt((j - m)*(j + m + 1))", "hbar*sqrt((j + m)*(j - m + 1))", { ...multiplet, bra: { L: ["j", "m + 1"] } }],
  ["sigma_z", "-1", "1", { ...pauli, ket: { sigma: "-1/2" } }],
];

test.each(claims)("%s is %s and not %s, and the value says so", (left, right, wrong, fields) => {
  expect(verdict(left, right, fields)).toBe("holds");
  const { verdict: refuted, value } = run({ expression: left, claim: wrong, ...fields });
  expect(refuted).toBe("fails");
  expect(verdict(left, value, fields)).toBe("holds");
});

test("each tool's example holds", () => {
  expect(Object.values(operatorTools).map(({ example }) => run(example).verdict)).toEqual(["holds", "holds"]);
});

test("a value is in normal order, and the note gives it by the caller's number operator", () => {
  const result = run({ expression: "a^2*dag(a)^2", ...boson });
  expect(result).toEqual({
    kind: "exact",
    value: "dag(a)^2*a^2 + 4*dag(a)*a + 2",
    note: "the value is also N^2 + 3*N + 2",
  });
  expect(run({ expression: "c_1*dag(c_2)", ...fermions }).value).toBe("-dag(c_2)*c_1");
});

test("an identity of one spin is not taken for an identity of all", () => {
  const fields = [{ spins: { S: 0.5 } }, { spins: { S: 1 } }, { angular: ["S"] }];
  expect(fields.map((each) => verdict("S_plus^2", "0", each))).toEqual(["holds", "fails", "fails"]);
});

test("the note says what was assumed of numbers", () => {
  expect(run({ expression: "sqrt(1 - g^2)*m*a", ...boson }).note).toBe(
    "taken as positive numbers: (-g^2 + 1), m; taken as real numbers: g",
  );
});

describe("what cannot be proved either way is unknown", () => {
  // biome-ignore format: a table
  const open: [string, string, Fields][] = [
    ["sqrt(3 + 2*sqrt(2))*a", "(1 + sqrt(2))*a", boson],
    ["cos(pi/5)", "(1 + sqrt(5))/4", boson],
    ["sqrt(g^2)", "g", boson],
    ["sqrt(z^2)", "z", displaced],
    ["dag(sqrt(z))", "sqrt(conj(z))", displaced],
    ["sqrt(exp(i*t))", "exp(i*t/2)", boson],
    ["(m^3 + 3*m^2 + 3*m + 1)^(1/3)", "m + 1", boson],
    ["exp(2*pi*i*N)", "1", boson],
    ["exp(2*pi*i*N)", "1", between("n", "n")],
    ["exp(i*t*N^2)*a*exp(-i*t*N^2)", "a", boson],
    ["comm(p, V(x))", "0", xp],
    ["comm(p, 1/x)", "0", xp],
    ["comm(a, sqrt(N))", "0", boson],
    ["comm(a, dag(a)^k)", "0", boson],
    ["a", "0", between("k", "n")],
  ];
  test.each(open)("%s against %s", (left, claim, fields) => {
    expect(run({ expression: left, claim, ...fields })).toMatchObject({
      verdict: "unknown",
      note: expect.any(String),
    });
  });
});

describe("bad input is refused with advice", () => {
  // biome-ignore format: a table
  const refused: [string, Fields, string][] = [
    ["x*p - p*x", {}, "x is not declared"],
    ["a*dag(a)", {}, "a is not declared"],
    ["L_x*L_y", {}, "L_x is not declared"],
    ["sigma_x", boson, "sigma_x is not declared"],
    ["comm(sin(theta), L_z)", angular, "theta is not declared"],
    ["dagger(g)", {}, "g is not declared"],
    ["V(q)", xp, "q is not declared"],
    ["N(N + 1)", boson, "Write N*(…)"],
    ["normal(a*dag(a))", boson, "write wick(A)"],
    ["wick(x*p)", xp, "only bosons and fermions"],
    ["a/N", boson, "which side"],
    ["a/(g - g)", boson, "divides by zero"],
    ["comm(a)", boson, "two arguments"],
    ["L*S", angular, "L is a vector"],
    ["dot(L + 1, S)", angular, "expected a vector"],
    ["a", { bosons: ["a"], fermions: ["a"] }, "declared twice"],
    ["a", { bosons: ["a", "a_dag"] }, "write dag(a)"],
    ["L_x", { angular: ["L_x"] }, "declare the vector L"],
    ["A", { define: { A: "B", B: "A + 1" } }, "defined by itself"],
    ["S_x", { spins: { S: "1/3" } }, "must be one of"],
    ["x", { ...xp, define: { hbar: 0 } }, "hbar must be positive"],
    ["a", between("-1", "0"), "a whole number from 0"],
    ["a", { ...bosons, ket: { a: 0 } }, "must give b"],
    ["c", { ...fermion, ket: { c: 2 } }, "0 or 1"],
    ["L_z", { angular: ["L"], ket: { L: [1, 2] } }, "has no state"],
    ["L_z", { angular: ["L"], ket: { L: [1, "m"] } }, "is a number if j is"],
    ["x", { ...xp, ket: {} }, "define them from a boson"],
    ["a^201", boson, "too large"],
    ["(a + b + dag(a) + dag(b))^60", bosons, "too large"],
    ["(g + t + k + m)^150", {}, "too large"],
    ["(10^200)^200", {}, "too large"],
  ];
  test.each(refused)("%s with %j", (left, fields, advice) => {
    expect(() => run({ expression: left, ...fields })).toThrow(
      expect.objectContaining({ code: "invalid", message: expect.stringContaining(advice) }),
    );
  });

  test("but the largest power passes, and so do x and p that are declared to be numbers", () => {
    expect(run({ expression: "a^200", ...boson }).value).toBe("a^200");
    expect(verdict("x*p", "p*x", { real: ["x", "p"] })).toBe("holds");
  });
});

describe("on random expressions in operators of every kind", async () => {
  const fields = {
    ...xp,
    bosons: ["a"],
    fermions: ["c", "d"],
    angular: ["L"],
    spins: { S: 1 },
    complex: ["z"],
  };
  const letters = ["x", "p", ...modes("a", "c", "d"), ...components("L"), "S_x", "S_z"];
  const one = expressions(letters, 2, ["i", "z", "sqrt(2)", "sqrt(1 + m)", "(1/(1 + g))", "cos(t)"]);
  const short = one.filter(({ text }) => text.length <= 40);
  const triples = (await draw(fc.tuple(short, short, short), 15)).map(([A, B, C]) => ({
    ...fields,
    define: { A: A.text, B: B.text, C: C.text },
  }));

  test.each([
    ["products are associative", "(A*B)*C", "A*(B*C)"],
    ["the adjoint reverses a product", "dag(A*B)", "dag(B)*dag(A)"],
    ["the adjoint undoes itself", "dag(dag(A*C))", "A*C"],
  ])("%s", (_, left, right) => {
    for (const each of triples) expect(verdict(left, right, each), JSON.stringify(each.define)).toBe("holds");
  });

  test("a value reads back as itself, and not as itself plus a little", () => {
    for (const each of triples) {
      const { value } = run({ expression: "A + dag(B)", ...each });
      expect(verdict("A + dag(B)", value, each)).toBe("holds");
      expect(verdict("A + dag(B)", `${value} + x/10^30`, each)).toBe("fails");
    }
  });
});

test.each([
  ["1/3", "0.333", "holds", "numerical"],
  ["1/3", "0.334", "fails", "numerical"],
  ["-sqrt(3)*pi*exp(-1)", "-2.002", "holds", "numerical"],
  ["i/3", "0.333", "fails", "numerical"],
  ["a/3", "0.333", "fails", "numerical"],
  ["a/2", "0.5*a", "holds", "exact"],
  ["hbar*a", "0.5*hbar*a", "fails", "numerical"],
  ["1/8", "0.13", "unknown", "exact"],
  ["i*hbar*a/sqrt(2)", "0.707*i*hbar*a", "unknown", "exact"],
  ["exp(t/3)", "exp(0.333*t)", "unknown", "exact"],
  ["i*sqrt(1/(1 - sqrt(3)*pi))", "-0.4745", "unknown", "exact"],
  ["m^(1/3)", "m^0.333", "unknown", "exact"],
])("a decimal in a claim may be rounded: %s against %s", (left, claim, expected, kind) =>
  expect(run({ expression: left, claim, ...boson })).toMatchObject({ verdict: expected, kind }),
);

test("dot heads an array", () =>
  expect(run({ expression: ["dot", "L", "L"], claim: "L^2", angular: ["L"] }).verdict).toBe("holds"));
