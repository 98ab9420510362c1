import { expect, test } from "vitest";
import { expression } from "../services/math/syntax.ts";
import { unitTools } from "../services/math/tools/units.ts";
import { runUnitTool } from "../services/math/units/index.ts";

const run = (tool, args) => runUnitTool(tool, unitTools[tool].input(expression).parse(args));
const symbols = { m: "mass", ω: "1/time", x: "length", p: "kg m/s", t: "s", psi: "length^(-1/2)" };

test.each([
  ["p^2/(2m) + m ω^2 x^2/2 + 0", "energy", "holds"],
  ["sqrt(ħ/(mω))", "nm", "holds"],
  ["psi^2 x exp(-iω t)", "1", "holds"],
  ["e^2/(4π ε0 ħ c)", "dimensionless", "holds"],
  ["ħ/(mω)", "length", "fails"],
  ["p^2/(2m) + ω", "energy", "fails"],
  ["sin(x)", "1", "fails"],
  ["2^t", "1", "fails"],
])("that %s has the dimension %s %s", (given, claim, verdict) =>
  expect(run("dimension", { expression: given, symbols, claim })).toMatchObject({ kind: "exact", verdict }),
);

test("a declared symbol hides a constant, and the constants that were used are named", () => {
  const result = run("dimension", { expression: "h c", symbols: { h: "length" } });
  expect(result).toMatchObject({ value: "L^2*T^-1", note: expect.stringContaining("constants: c.") });
});

test("what could be misread is refused", () => {
  expect(() => run("dimension", { expression: "q" })).toThrow("give the dimension of q");
  expect(() => run("dimension", { expression: "B", symbols: { B: "T" } })).toThrow("time or tesla");
  expect(() => run("dimension", { expression: "e^(-ω t)", symbols })).toThrow("exp(x)");
  expect(() => run("quantity", { expression: "20 degC" })).toThrow("in K");
  expect(() => run("quantity", { expression: "1 m + 1 s" })).toThrow("It adds L to T");
  expect(() => run("quantity", { expression: "evaluate(1)" })).toThrow("not known here");
});

const rydberg = "m_e e^4/(8 ε_0^2 h^2)";

test.each([
  [rydberg, "eV", "13.6", "holds"],
  [rydberg, "eV", "13.606", "holds"],
  [rydberg, "eV", "13.605", "fails"],
  [rydberg, "eV", "13.60", "fails"],
  [rydberg, "eV", "-13.6", "fails"],
  [rydberg, "eV", "13.605693122994", "unknown"],
  [rydberg, "meV", "13600", "unknown"],
  [rydberg, "J", "13.6 eV", "holds"],
  [rydberg, undefined, "2.18×10^-18 J", "holds"],
  [rydberg, undefined, "0", "fails"],
  [rydberg, undefined, "13.6 nm", "fails"],
  ["ħ c", undefined, "197 MeV fm", "holds"],
  ["m_e", undefined, "0.511 MeV/c^2", "holds"],
  ["c", undefined, "3*10^8 m/s", "holds"],
  ["a_0", "Å", "0.529", "holds"],
  ["1 km", "m", "1000", "holds"],
  ["2.4 eV", "eV", "2", "unknown"],
  ["alpha", undefined, "1/137", "unknown"],
  ["alpha", undefined, "1/100", "fails"],
  ["h/ħ", undefined, "2π", "holds"],
  ["ħ^2/(2 m a_0^2)", "eV", "13.6", "unknown"],
  ["(1 + 1e-20) - 1", undefined, "0", "unknown"],
  ["ħ^10", undefined, "0", "unknown"],
  ["1/0", undefined, "1.0", "unknown"],
])("that %s in %s is %s: %s", (given, unit, claim, verdict) =>
  expect(run("quantity", { expression: given, unit, claim })).toMatchObject({ kind: "numerical", verdict }),
);

test("a value has only the digits that its constants allow", () => {
  expect(run("quantity", { expression: rydberg, unit: "eV" }).value).toBe("13.605693");
  expect(run("quantity", { expression: "v t", values: { v: "36 km/hour", t: "2 s" } }).value).toBe("20*m");
});
