import Fraction from "fraction.js";
import { expect, test } from "vitest";
import { runCouplingTool } from "../services/math/coupling/index.ts";
import { clebschGordan, sixJ } from "../services/math/coupling/racah.ts";
import { rationalOf } from "../services/math/surds.ts";
import { expression } from "../services/math/syntax.ts";
import { couplingTools } from "../services/math/tools/coupling.ts";

const run = (tool, args) => runCouplingTool(tool, couplingTools[tool].input(expression).parse(args));
const steps = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => from + at);
const asNumber = (surd) => Number(surd.s) * Math.sqrt(surd.abs().valueOf());
const singlet = { j1: 1, m1: 0, j2: 1, m2: 0, J: 0, M: 0 };

test("Clebsch-Gordan coefficients are orthonormal, and positive where Condon and Shortley have them so", () => {
  for (const [j1, j2] of [
    [0.5, 0.5],
    [1.5, 1],
    [2, 2.5],
    [3, 2],
  ]) {
    const totals = steps(Math.abs(j1 - j2), j1 + j2);
    for (const J of totals) {
      expect(clebschGordan([j1, j2, J, j1, J - j1, J]).gt(0)).toBe(true);
      for (const M of steps(-J, J)) {
        const column = (total) => steps(-j1, j1).map((m) => clebschGordan([j1, j2, total, m, M - m, M]));
        expect(
          column(J)
            .reduce((sum, surd) => sum.add(surd.abs()), new Fraction(0))
            .toFraction(),
        ).toBe("1");
        const products = column(J + 1).map((surd, at) => asNumber(surd.mul(column(J)[at])));
        expect(products.reduce((a, b) => a + b)).toBeCloseTo(0, 12);
      }
    }
  }
});

test("6j symbols obey their sum rule exactly", () => {
  for (const [a, b, f] of [
    [1, 1, 2],
    [1.5, 2, 2.5],
    [20, 30.5, 12.5],
  ]) {
    const terms = steps(Math.abs(a - b), a + b).map((x) =>
      rationalOf(sixJ([a, b, x, a, b, f])).mul(2 * x + 1),
    );
    expect(terms.reduce((sum, term) => sum.add(term)).toFraction()).toBe((a + b) % 1 ? "-1" : "1");
  }
});

test.each([
  ["-1/√3", "holds", "exact"],
  ["-sqrt(12)/6", "holds", "exact"],
  ["sqrt(3)/3 - 2*3^(-1/2)", "holds", "exact"],
  ["1/√3", "fails", "exact"],
  ["-1", "fails", "exact"],
  ["-0.577", "holds", "numerical"],
  ["-0.57735026918962576451", "holds", "numerical"],
  ["-0.57735026918962576450", "fails", "numerical"],
  ["0.577", "fails", "numerical"],
  ["-1/1.732", "unknown", "exact"],
  ["-tan(pi/6)", "unknown", "exact"],
  ["((9^999)^999)^999", "unknown", "exact"],
])("for -1/√3, the claim %s %s", (claim, verdict, kind) =>
  expect(run("clebsch_gordan", { ...singlet, claim })).toMatchObject({ verdict, kind, value: "-sqrt(3)/3" }),
);

test("a selection rule gives zero, and numbers that are no angular momenta are refused", () => {
  expect(run("clebsch_gordan", { ...singlet, J: 3 })).toEqual({ kind: "exact", value: "0" });
  expect(run("clebsch_gordan", { ...singlet, m1: 1 }).value).toBe("0");
  expect(() => run("clebsch_gordan", { ...singlet, j1: "1/3" })).toThrow("whole or half");
  expect(() => run("clebsch_gordan", { ...singlet, j1: 0.5 })).toThrow("j1 and m1 must both");
  expect(() => run("clebsch_gordan", { ...singlet, J: -1 })).toThrow("negative");
});

test("an angular momentum may be 200, and no more, and the value can be claimed back", () => {
  const args = { j1: 200, j2: 200, j3: 200, m1: 1, m2: 2, m3: -3 };
  expect(run("wigner_3j", { ...args, claim: run("wigner_3j", args).value }).verdict).toBe("holds");
  expect(() => run("wigner_3j", { ...args, j1: 201 })).toThrow("at most 200");
});
