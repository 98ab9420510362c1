/** Guesses laws of the problem's functions from their signatures, and keeps those that hold on small values. */
import type { Desk, Found } from "./desk.ts";
import { formulaFor, grouped, hasMembersOf, parseValue, powersOf, type Term, viewsOf } from "./formulas.ts";
import { mentions, wholeName } from "./interface.ts";
import { canonical, elementOf, isNumber, picker, samplesOf } from "./samples.ts";

interface Signature {
  name: string;
  parameters: string[];
  result: string;
}

interface Call {
  text: string;
  type: string;
  /** The place of its function among the definitions. */
  order: number;
  uses: string[];
  /** An argument is more than a variable. */
  nested: boolean;
}

const points = 16;

/** `names` has three variables for each type. */
function callsOf(signatures: Signature[], names: Map<string, string[]>) {
  const all = [...names.values()].flat();
  const call = (order: number, args: string[], nested = false): Call => {
    const { name = "", result = "" } = signatures[order] ?? {};
    const text = [name, ...args.map(grouped)].join(" ");
    return { text, type: result, order, nested, uses: all.filter((one) => mentions(args.join(" "), one)) };
  };
  /** The next variables of each type that `taken` has not used. */
  function fill(types: string[], taken: string[] = []): string[] {
    const used = [...taken];
    for (const type of types)
      used.push(names.get(type)?.find((name) => !used.includes(name)) ?? names.get(type)?.[0] ?? "");
    return used.slice(taken.length);
  }
  const subjects = signatures.flatMap(({ parameters }, order) => [
    call(order, fill(parameters)),
    ...parameters.flatMap((type, at) => {
      const around = (inner: string, taken: string[]) =>
        call(order, fill(parameters.toSpliced(at, 1), taken).toSpliced(at, 0, inner), true);
      const two = fill([type, type]);
      // A number that one function makes could keep another busy for ever.
      const makers = isNumber(type) ? [] : signatures.filter(({ result }) => result === type);
      return [
        ...(elementOf(type) ? [around(two.join(" ++ "), two)] : []),
        ...makers.map((maker) =>
          around([maker.name, ...fill(maker.parameters)].join(" "), fill(maker.parameters)),
        ),
      ];
    }),
  ]);
  const atoms = signatures.flatMap(({ parameters }, order) =>
    parameters
      .reduce<string[][]>(
        (lists, type) =>
          lists.flatMap((args) =>
            (names.get(type) ?? []).filter((name) => !args.includes(name)).map((name) => [...args, name]),
          ),
        [[]],
      )
      .slice(0, 9)
      .map((args) => call(order, args)),
  );
  return { subjects: subjects.slice(0, 32), atoms: atoms.slice(0, 48) };
}

/** Values of the problem's own types are long, and are only ever compared. */
function printer({ text, type }: { text: string; type: string }): string {
  const whole = `(repr (${text})).pretty 1000000`;
  return /^(List )?(Nat|Int|Bool)$/.test(type) ? whole : `toString (hash (${whole}) % 1000000)`;
}

/** Lean computes the problem's own functions. All that is built on them is computed here. */
async function measure(
  desk: Desk,
  terms: { text: string; type: string }[],
  variables: [string, string, string[]][],
) {
  const pick = picker();
  const columns = variables.map(([name, type, values]) => {
    const column = Array.from({ length: points }, () => pick(values));
    return `let ${name} : ${type} := ([${column.join(", ")}] : List (${type})).getD point' ${values[0]}; `;
  });
  const row = `"|".intercalate [${terms.map(printer).join(", ")}]`;
  const own = desk.problem.definitions.filter(({ kind }) => kind === "inductive");
  const printed = await desk.evaluate(
    `";".intercalate ((List.range ${points}).map fun point' => ${columns.join("")}${row})`,
    own.map(({ name }) => `deriving instance Repr for ${name}`).join("\n"),
    6,
  );
  const rows = printed?.split(";").map((line) => line.replace(/\s+/g, " ").split("|")) ?? [];
  if (rows.length !== points || rows.some(({ length }) => length !== terms.length)) return undefined;
  return new Map(
    terms.map(({ text, type }, index): [string, Term] => [
      text,
      { text, type, values: rows.map((cells) => parseValue(cells[index] ?? "", type)) },
    ]),
  );
}

/** By what each is about: the value itself, a view of a list that `problem` speaks of, or its members. */
function lawsOf(subject: Term, variables: Term[], atoms: Term[], problem: string): [string, string][] {
  const equation = (about: string, left: Term): [string, string][] => {
    const right = formulaFor(left, [
      ...variables,
      ...atoms,
      ...(problem.includes("^") ? powersOf(variables) : []),
    ]);
    return right === undefined ? [] : [[about, `${left.text} = ${right}`]];
  };
  const direct = equation("value", subject);
  if (direct.length > 0 || !Array.isArray(subject.values[0])) return direct;
  const laws = viewsOf(subject).flatMap((view) => {
    const name = view.text.split(".").at(-1) ?? "";
    return view.type !== subject.type && problem.includes(name) ? equation(name, view) : [];
  });
  const element = elementOf(subject.type);
  const parts = variables.filter(({ type }) => type === subject.type || type === element);
  const member = parts.map(({ text, type }) => `item ${type === element ? "=" : "∈"} ${text}`).join(" ∨ ");
  if (member && hasMembersOf(subject, parts)) laws.push(["members", `item ∈ ${subject.text} ↔ ${member}`]);
  return laws;
}

export async function conjecture(desk: Desk): Promise<Found> {
  // Where nothing else is an Int, that stands in for the items of polymorphic functions.
  const written = desk.definitions
    .flatMap(({ parameters, result }) => [...parameters, result].map(canonical))
    .join(" ");
  const isPolymorphic = mentions(written, "α") && !mentions(written, "Int");
  const concrete = (type: string) =>
    isPolymorphic ? canonical(type).replaceAll("α", "Int") : canonical(type);
  const abstract = (statement: string) =>
    isPolymorphic && mentions(statement, "Int")
      ? `{α : Type _} ${statement.replace(wholeName("Int"), "α")}`
      : statement;
  const samples = new Map<string, string[]>();
  const declared = desk.definitions.map(({ name, parameters, result }) => ({
    name,
    parameters: parameters.map(concrete),
    result: concrete(result),
  }));
  for (const type of new Set(declared.flatMap(({ parameters, result }) => [...parameters, result])))
    samples.set(type, await samplesOf(desk, type));
  const signatures = declared.filter(
    ({ parameters, result }) =>
      parameters.length > 0 && [...parameters, result].every((type) => samples.get(type)?.length),
  );
  if (signatures.length === 0) return undefined;

  const types = [...new Set(signatures.flatMap(({ parameters }) => parameters))];
  const names = new Map(
    types.map((type, index) => [type, ["₁", "₂", "₃"].map((mark) => `${"abcdeuvw"[index % 8]}${mark}`)]),
  );
  const variables = [...names].flatMap(([type, some]) => some.map((text) => ({ text, type })));
  const { subjects, atoms } = callsOf(signatures, names);
  const terms = await measure(
    desk,
    [...new Map([...variables, ...subjects, ...atoms].map((term) => [term.text, term])).values()],
    variables.map(({ text, type }) => [text, type, samples.get(type) ?? []]),
  );
  const measured = (texts: string[]) => texts.flatMap((text) => terms?.get(text) ?? []);

  const settled = new Set<string>();
  const conjectures = subjects.flatMap((subject) => {
    // A function is explained only by earlier ones, so that the laws do not rewrite in a circle.
    const allowed = atoms.filter(
      ({ order, uses }) =>
        (subject.nested || order < subject.order) && uses.every((name) => subject.uses.includes(name)),
    );
    const laws = measured([subject.text]).flatMap((term) =>
      lawsOf(
        term,
        measured(subject.uses),
        measured(allowed.map(({ text }) => text)),
        desk.problem.preamble + desk.claims,
      ),
    );
    const binders = variables
      .filter(({ text }) => subject.uses.includes(text))
      .map(({ text, type }) => `(${text} : ${type})`);
    return laws.flatMap(([about, law]) => {
      // It would be just a case of the law for any arguments, which comes first.
      if (settled.has(`${subject.order} ${about}`)) return [];
      if (!subject.nested) settled.add(`${subject.order} ${about}`);
      const item = law.startsWith("item ") ? [`(item : ${elementOf(subject.type)})`] : [];
      return { statement: `${[...item, ...binders].join(" ")} : ${law}`, nested: subject.nested };
    });
  });
  conjectures.sort((a, b) => Number(a.nested) - Number(b.nested));
  return { conjectures: conjectures.slice(0, 10).map(({ statement }) => abstract(statement)) };
}
