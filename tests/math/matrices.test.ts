import { describe, expect, test } from "vitest";
import { matrixTools } from "../../services/math/tools/matrices.ts";
import { startEngine } from "./python-engine.ts";

const { call, decides, answers, refuses } = startEngine();

test.each(Object.entries(matrixTools))("the example of %s holds", async (name, { example }) => {
  expect(await call(name, example)).toMatchObject({ verdict: "holds", kind: "exact" });
});

describe("matrix", () => {
  const same = (name: string, expression: string, right: unknown, wrong: unknown, more = {}) =>
    decides(name, "matrix", { expression, ...more }, right, wrong);
  const real = { assume: { t: "real", a: "real", b: "real" } };
  same("products keep their order", "sigma_x sigma_y - sigma_y sigma_x", "2*i*sigma_z", "0");
  same("a number stands for a multiple of the identity", "anticommutator(σx, σx) + 1", "3", "2");
  same("a rotation is exponentiated", "U† sigma_z U", "-sigma_x", "sigma_x", {
    define: { U: "e^(-i*pi*sigma_y/4)" },
  });
  same(
    "a rotation may have a parameter",
    "exp(-i*t*sigma_x/2)",
    "cos(t/2)*I - i*sin(t/2)*sigma_x",
    "cos(t)*I - i*sin(t)*sigma_x",
    real,
  );
  same(
    "a defective matrix is exponentiated",
    "exp([[1, 1], [0, 1]])",
    "exp(1)*[[1, 1], [0, 1]]",
    "[[exp(1), 1], [0, exp(1)]]",
  );
  same(
    "eigenvalues count as often as they repeat",
    "eigenvalues(kron(σx, σx) + kron(σy, σy) + kron(σz, σz))",
    "[1, 1, 1, -3]",
    "[1, 1, -3, -3]",
  );
  same(
    "eigenvalues may have parameters",
    "eigenvalues([[a, b], [b, a]])",
    "[a + abs(b), a - abs(b)]",
    "[a + b, a + b]",
    real,
  );
  same("an inverse is exact", "inv([[1, i], [2, 3]])*(3 - 2*i)", "[[3, -i], [-2, 1]]", "[[3, i], [-2, 1]]");
  same(
    "a bra times a ket is a number",
    "dag([1, i])*sigma_y*[1, i] + det(sigma_z) + trace(eye(3))",
    "4",
    "2",
  );
  same("symmetric is not Hermitian", "is_hermitian([[0, i], [i, 0]])", false, true);
  same(
    "unitarity uses the assumptions",
    "is_unitary([[cos(t), i*sin(t)], [i*sin(t), cos(t)]])",
    true,
    false,
    real,
  );
  same("a zero eigenvalue is not negative", "is_positive([[1, 1], [1, 1]])", true, false);
  same("a density matrix may have parameters", "is_density(diag(cos(t)^2, sin(t)^2))", true, false, real);
  same("leading minors do not show positivity", "is_positive([[0, 0], [0, -1]])", false, true);
  decides(
    "eigenvalues without radicals are rounded",
    "matrix",
    { expression: "eigenvalues([[1, 1, 0], [1, 2, 1], [0, 1, 4]])" },
    "[0.3004, 2.2391, 4.4605]",
    "[0.3004, 2.2392, 4.4605]",
    "numerical",
  );
  answers(
    "a negative eigenvalue is shown",
    "matrix",
    { expression: "is_density([[3/4, 1/2], [1/2, 1/4]])", claim: true },
    "fails",
    /negative.*sqrt\(5\)/,
  );
  answers(
    "a singular matrix has no inverse",
    "matrix",
    { expression: "inv([[1, 2], [2, 4]])", claim: "0" },
    "unknown",
    /singular/,
  );
  refuses(
    "an undefined matrix is not taken for a number",
    "matrix",
    { expression: "comm(A, sigma_x)" },
    /define/,
  );
  refuses("operators are sent on", "matrix", { expression: "comm(a, b)" }, /tool operator/);
  refuses("shapes must fit", "matrix", { expression: "sigma_x*eye(3)" }, /shapes/);
  refuses("a 65-square matrix is too large", "matrix", { expression: "eye(65)" }, /64/);
  same("a 64-square matrix is not", "trace(kron(eye(32), sigma_z^2))", "64", "0");
});

describe("state", () => {
  const w = "(ket(0,0) + ket(0,1) + ket(1,0))/sqrt(3)";
  decides("a reduced state has a purity", "state", { state: w, keep: [1], find: "purity" }, "7/9", "5/9");
  decides(
    "a mixture has a purity",
    "state",
    { state: "dm(ket(0))/2 + dm(plus)/2", define: { plus: "[1, 1]/sqrt(2)" }, find: "purity" },
    "3/4",
    "1/2",
  );
  decides(
    "the first subsystem is the leftmost",
    "state",
    { state: "ket(1, 2)", dims: [2, 3], keep: [2], find: "density" },
    "diag(0, 0, 1)",
    "diag(0, 1, 0)",
  );
  decides(
    "a density matrix conjugates the bra",
    "state",
    { state: "[1, i]/sqrt(2)", find: "density" },
    "(1 + sigma_y)/2",
    "(1 - sigma_y)/2",
  );
  decides(
    "entropy is in natural units",
    "state",
    { state: "diag(1/4, 3/4)", find: "entropy" },
    "ln(4) - 3*ln(3)/4",
    "2 - 3*log(3, 2)/4",
  );
  decides(
    "an expectation may have parameters",
    "state",
    {
      state: "[cos(t/2), exp(i*f)*sin(t/2)]",
      observable: "sigma_y",
      find: "expectation",
      assume: { t: "real", f: "real" },
    },
    "sin(t)*sin(f)",
    "sin(t)*cos(f)",
  );
  decides(
    "a variance is found",
    "state",
    { state: "[3, 4]/5", observable: "sigma_z", find: "variance" },
    "576/625",
    "1",
  );
  decides(
    "a vector that is not normalised is not valid",
    "state",
    { state: "[1, 1]", find: "valid" },
    false,
    true,
  );
  answers(
    "normalising is reported",
    "state",
    { state: "[1, 2*i]", find: "probabilities", claim: "[1/5, 4/5]" },
    "holds",
    /norm, sqrt\(5\)/,
  );
  answers(
    "what is no state has no purity",
    "state",
    { state: "diag(2, -1)", find: "purity", claim: "5" },
    "unknown",
    /negative/,
  );
  refuses(
    "the subsystems must make up the whole",
    "state",
    { state: "[1, 0, 0]", keep: [1], find: "purity" },
    /dims/,
  );
  refuses("labels need commas", "state", { state: "ket(01)", find: "norm" }, /commas/);
});
