/** Tests a goal on small values, so that no work goes into a false one. */
import { type Desk, isProof, type Variable } from "./desk.ts";
import { wholeName } from "./interface.ts";
import { forAll, type Sampled, sampled } from "./samples.ts";

/** What is claimed of any type is tested on `Nat`. */
function onNumbers(desk: Desk): Desk {
  const types = desk.variables.filter(({ type }) => /^Type\b[^→]*$/.test(type));
  const concrete = (text: string) =>
    types.reduce((done, { name }) => done.replace(wholeName(name), "Nat"), text);
  const each = (entries: Variable[]) => entries.map((entry) => ({ ...entry, type: concrete(entry.type) }));
  const variables = each(desk.variables.filter((variable) => !types.includes(variable)));
  return { ...desk, variables, hypotheses: each(desk.hypotheses), target: concrete(desk.target) };
}

/** Such as `a = 0, b = 1`, or for a subgoal just "". Nothing if every test passes, or the goal cannot be computed. */
export async function counterexample(given: Desk): Promise<string | undefined> {
  const desk = onNumbers(given);
  let variables = await sampled(desk, 200);
  if (!variables) return undefined;
  const claim = [...desk.hypotheses.map(({ name, type }) => `∀ ${name} : ${type}, `), desk.target].join("");
  const refutation = (among: Sampled[]) =>
    `have : (${forAll(among, `decide (${claim})`)}) = false := (by decide +kernel); trivial`;
  const firstFalse = async (choices: Sampled[][]) =>
    (await desk.attempt(choices.map(refutation), { statement: ": True", untilProved: true })).findIndex(
      isProof,
    );

  if ((await firstFalse([variables])) < 0) return undefined;
  if (!desk.isRoot) return "";
  for (const [index, variable] of variables.entries()) {
    const all: Sampled[] = variables;
    const choices = variable.values.map((value) => all.with(index, { ...variable, values: [value] }));
    variables = choices[await firstFalse(choices)];
    if (!variables) return "";
  }
  return variables.map(({ name, values }) => `${name} = ${values[0]}`).join(", ");
}
