/** Our operator algebra against four other libraries. Each works out the expression and our answer by itself. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import * as fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { runOperatorTool } from "../../services/math/algebra/index.ts";
import { expression } from "../../services/math/syntax.ts";
import { operatorTools } from "../../services/math/tools/operators.ts";
import { components, draw, expressions, modes, seed } from "./crosscheck-expressions.ts";
import { peersPython } from "./peers.ts";

type Fields = Record<string, unknown>;

interface Case {
  left: string;
  right: string;
  /** What the peer must say of `left` = `right`. */
  equal: boolean;
  fields: Fields;
}

let python: string;
beforeAll(() => {
  python = peersPython();
}, 600_000);

const ours = (tool: "operator" | "fock", input: Fields) =>
  runOperatorTool(tool, operatorTools[tool].input(expression).parse(input));

/** Our value, and a wrong one planted beside it, which shows that the peer can say no. */
const answers = (left: string, value: string | undefined, fields: Fields): Case[] => [
  { left, right: `${value}`, equal: true, fields },
  { left, right: `(${value})*2 + 1/7`, equal: false, fields },
];

/** The value of each expression, and our verdict on whether reversing its products changes it. */
const identities = async (count: number, declared: Fields, ...shape: Parameters<typeof expressions>) =>
  (await draw(expressions(...shape), count)).flatMap(({ text, mirrored }) => {
    const { value, verdict } = ours("operator", { expression: text, claim: mirrored, ...declared });
    expect(verdict, text).toMatch(/holds|fails/);
    return [
      ...answers(text, value, declared),
      { left: text, right: mirrored, equal: verdict === "holds", fields: declared },
    ];
  });

async function expectAgreement(peer: string, groups: (Case[] | Promise<Case[]>)[]): Promise<void> {
  const cases = (await Promise.all(groups)).flat();
  const input = JSON.stringify(
    cases.map(({ left, right, fields }) => ({
      ...fields,
      left: expression.parse(left),
      right: expression.parse(right),
    })),
  );
  const script = join(import.meta.dirname, "crosscheck.py");
  const env = { ...process.env, OPENBLAS_NUM_THREADS: "1" };
  const output = execFileSync(python, ["-I", script, peer], {
    input,
    env,
    encoding: "utf8",
    timeout: 120_000,
  });
  const said: boolean[] = JSON.parse(output);
  expect(
    cases.filter(({ equal }, k) => said[k] !== equal),
    `SEED=${seed}`,
  ).toEqual([]);
  // Zero is the easy answer, so most must be something else.
  const values = cases.filter(({ equal }) => equal);
  expect(values.filter(({ right }) => right !== "0").length).toBeGreaterThan(values.length / 2);
}

const pairs = [
  ["x", "p"],
  ["y", "q"],
];

test("OpenFermion agrees on fermions, bosons and quadratures, and rejects planted errors", async () => {
  await expectAgreement("OpenFermion", [
    identities(100, { fermions: ["c_1", "c_2", "c_3"] }, modes("c_1", "c_2", "c_3"), 6),
    identities(100, { bosons: ["a", "b"] }, modes("a", "b"), 6),
    // OpenFermion 1.7 loses any other hbar after the first contraction of a term.
    identities(100, { pairs, define: { hbar: 1 } }, pairs.flat(), 6),
  ]);
});

test("pycommute agrees on angular momenta, spins and mixtures, and rejects planted errors", async () => {
  const mixture = { bosons: ["a"], fermions: ["c", "d"], angular: ["L"], pauli: ["sigma"] };
  await expectAgreement("pycommute", [
    identities(60, { angular: ["L"] }, [...components("L"), "(L^2)"], 4),
    identities(60, { angular: ["L", "J"] }, [...components("L"), ...components("J")], 4),
    identities(60, { spins: { S: 0.5 }, pauli: ["sigma"] }, [...components("S"), ...components("sigma")], 6),
    identities(120, mixture, [...modes("a", "c", "d"), "L_x", "L_z", "sigma_y", "sigma_plus"], 5),
  ]);
});

/** Few operators join two given states, so each expression is multiplied by a sum that joins many. */
async function elements(
  count: number,
  letters: string[],
  states: fc.Arbitrary<{ ours: Fields; theirs: Fields }>,
): Promise<Case[]> {
  return (await draw(fc.tuple(expressions(letters, 4), states), count)).flatMap(([{ text }, state]) => {
    const left = `${text}*(1 + ${letters.join(" + ")})^2`;
    return answers(left, ours("fock", { expression: left, ...state.ours }).value, state.theirs);
  });
}

test("QuTiP agrees on matrix elements, fixed spins and rotations, and rejects planted errors", async () => {
  const upTo = (max: number, min = 0) => fc.integer({ min, max });
  // No word has more than 6 letters, and no state more than 6 quanta, so none reaches the cutoff.
  const cutoff = 13;
  const occupations = fc.record({ c: upTo(1), d: upTo(1), a: upTo(3) });
  const numbered = fc.tuple(occupations, occupations).map(([ket, bra]) => {
    const fields = { bosons: ["a"], fermions: ["c", "d"], ket, bra };
    return { ours: fields, theirs: { ...fields, cutoff } };
  });
  const symbolic = fc.tuple(upTo(4, 2), upTo(2, -2)).map(([n, step]) => ({
    ours: { bosons: ["a"], ket: { a: "n" }, bra: { a: `n + ${step}` } },
    theirs: { bosons: ["a"], ket: { a: n }, bra: { a: n + step }, values: { n }, cutoff },
  }));
  const multiplet = fc.tuple(upTo(7, 4), upTo(2), upTo(2, -2)).map(([twice, above, step]) => {
    const [j, m] = [twice / 2, above + Math.max(-step, 0) - twice / 2];
    return {
      ours: { angular: ["L"], ket: { L: ["j", "m"] }, bra: { L: ["j", `m + ${step}`] } },
      theirs: { spins: { L: j }, ket: { L: m }, bra: { L: m + step }, values: { j, m } },
    };
  });
  const axis = fc.constantFrom("S_x", "S_y", "S_z", "(3*S_x + 4*S_z)/5", "(S_y + S_z)", "S_plus");
  const rotations = (await draw(fc.tuple(axis, expressions(components("S"), 2), upTo(3, 1)), 20)).flatMap(
    ([along, { text }, twice]) => {
      const turn = (sign: string) => `exp(${sign}i*theta*${along}/hbar)`;
      const theirs = { spins: { S: twice / 2 }, values: { theta: 0.7 } };
      return [
        [`${turn("")}*${text}*${turn("-")}`, { angular: ["S"] }] as const,
        [`${turn("")}*${text}`, { spins: theirs.spins }] as const,
      ].flatMap(([left, declared]) =>
        answers(left, ours("operator", { expression: left, ...declared }).value, theirs),
      );
    },
  );
  await expectAgreement("QuTiP", [
    elements(40, modes("a", "c", "d"), numbered),
    elements(40, modes("a"), symbolic),
    elements(40, components("L"), multiplet),
    ...[1, 1.5, 2].map((j) => identities(20, { spins: { S: j } }, components("S"), 6)),
    rotations,
  ]);
});

test("SymPy agrees on x and p as differential operators, and rejects planted errors", async () => {
  await expectAgreement("SymPy", [
    identities(150, { pairs }, pairs.flat(), 6, ["2", "i", "g", "hbar", "(1/3)"]),
  ]);
});
