/** The form of each kind of run, and the request that it makes. */
import type { Choices } from "../../../../runtime/hosting/projects/shapes.ts";
import type { Kind, RunRequest } from "../../../../runtime/hosting/runs/shapes.ts";

type Key<K extends Kind> = keyof (RunRequest & { kind: K }) & string;

export type Input<Name = string> = { name: Name; label: string; hint?: string } & (
  | { type: "text" | "lines" | "flag" }
  | { type: "number"; min: number; max?: number }
  | { type: "choice"; of: keyof Choices }
);

export interface Form<Name = string> {
  about: string;
  verb: string;
  main: { name: Name; label: string; example: string; isCode?: boolean; optional?: boolean };
  inputs: Input<Name>[];
}

const limit = { type: "number", label: "Time limit, in seconds", min: 1, max: 300_000 } as const;
const file = { type: "text", name: "file", label: "Or a file in the project" } as const;
const model = { type: "choice", name: "model", label: "Model", of: "models" } as const;
const budget = {
  type: "number",
  name: "maxTokens",
  label: "Budget, in tokens",
  min: 1,
  hint: "The default is what the project and your token allow.",
} as const;

export const forms: { [K in Kind]: Form<Key<K>> } = {
  chat: {
    about: "Work with an agent that reads and changes this project’s files, and runs commands.",
    verb: "Start chat",
    main: {
      name: "prompt",
      label: "First message",
      example: "Check the lemma in notes.tex.",
      optional: true,
    },
    inputs: [
      model,
      { type: "choice", name: "role", label: "Role", of: "roles" },
      budget,
      { type: "flag", name: "readOnly", label: "Change no file" },
      { type: "flag", name: "thinking", label: "Ask the model to reason first" },
    ],
  },
  ask: {
    about: "Get an answer whose equations and values are checked with tools, and reviewed.",
    verb: "Ask",
    main: { name: "question", label: "Question", example: "What is the commutator $[x, p^2]$?" },
    inputs: [model, budget, { ...limit, name: "totalTimeout" }],
  },
  prove: {
    about: "Search for a Lean proof of a theorem whose proof is sorry. Only Lean’s verdict counts.",
    verb: "Prove",
    main: {
      ...{ name: "source", label: "Lean source", isCode: true },
      example: "theorem example_one (a b : Nat) : a + b = b + a := by\n  sorry",
    },
    inputs: [
      { type: "text", name: "theorem", label: "Theorem", hint: "Its name, if the file has several." },
      ...[model, budget, { ...limit, name: "timeout" } as const],
      { type: "flag", name: "noModel", label: "Search without a model" },
    ],
  },
  ultramath: {
    about: "Set a team on one hard problem. Each member takes its own direction, and all share a board.",
    verb: "Explore",
    main: {
      name: "problem",
      label: "Problem",
      example: "Is every sum of the first $n$ odd numbers a square?",
    },
    inputs: [
      { type: "number", name: "members", label: "Members", min: 1, max: 32 },
      { type: "text", name: "statement", label: "Its Lean statement", hint: "A file in the project." },
      ...[model, budget],
    ],
  },
  quorum: {
    about:
      "Have a team change this project’s code. A verifier runs the checks, and tries to refute the change.",
    verb: "Start quorum",
    main: { name: "task", label: "Task", example: "Make leap.sh follow the Gregorian calendar." },
    inputs: [
      { type: "lines", name: "checks", label: "Checks", hint: "Commands that must pass, one to a line." },
      { type: "text", name: "testCommand", label: "Test command", hint: "The default is detected." },
      { type: "number", name: "rounds", label: "Verifications after the first", min: 0, max: 20 },
      { type: "choice", name: "preset", label: "Preset", of: "presets" },
      ...[model, budget],
      { type: "flag", name: "refactor", label: "No behaviour is meant to change" },
    ],
  },
};

/** For the kinds whose text may be a file instead. */
export const fileInputOf = (kind: Kind): Input | undefined =>
  kind === "prove" || kind === "ultramath" ? file : undefined;

function parsed({ type }: Input, text: string): unknown {
  if (type === "number") return Number(text);
  if (type === "lines") return text.split(/\r?\n/).filter((line) => line.trim());
  return type === "flag" ? true : text.trim();
}

/** What is left empty is left out, so that the server's default holds. */
export function requestOf(kind: Kind, project: string, data: FormData): object {
  const { main, inputs }: Form = forms[kind];
  const textOf = (name: string) => String(data.get(name) ?? "");
  const given = [...inputs, file].filter(({ name }) => textOf(name).trim());
  return {
    ...{ kind, project, [main.name]: textOf(main.name).trim() ? textOf(main.name) : undefined },
    ...Object.fromEntries(given.map((input) => [input.name, parsed(input, textOf(input.name))])),
  };
}
