import * as z from "zod";
import type { BuiltinService } from "../../sdk/builtin.ts";
import { delaySchema, pathSchema } from "../../sdk/grants.ts";

export const longestSource = 1 << 20;
const source = z.string().max(longestSource);

/** The target of each op is the name under which a problem was posed. */
const ops = {
  /** Gives a `Problem`. A name is posed once: the same text again is no change, and another is `exists`. */
  pose: {
    description: "Fixes the text of a problem.",
    wholeArgs: true,
    input: z.strictObject({
      text: source,
      theorem: z.string().optional(),
      /** The text is not trusted, so it may hold only definitions and one theorem, and none of it runs. */
      plain: z.boolean().default(false),
    }),
  },
  /** A name that is not posed is no error. */
  forget: { description: "Drops a posed problem, and frees its name.", input: z.strictObject({}) },
  /** Gives the `Problem`. */
  describe: { description: "Gives a posed problem.", readOnly: true, input: z.strictObject({}) },
  /** Gives a `Verdict`, from a warm worker and a warm judge. */
  check: {
    description: "Checks that a whole Lean file proves the problem's theorem.",
    readOnly: true,
    input: z.strictObject({ candidate: source }),
  },
  /** The same, in fresh sandboxes, which ties the verdict to this text. */
  confirm: {
    description: "Checks a file once more, in fresh sandboxes.",
    readOnly: true,
    input: z.strictObject({ candidate: source }),
  },
  /** Gives a `Verdict` on whatever `name` states in the file, under the problem's definitions and the allowed axioms. */
  lemma: {
    description: "Checks a helper theorem.",
    readOnly: true,
    input: z.strictObject({ candidate: source, name: z.string() }),
  },
  /**
   * Gives `{ attempts: Attempt[] }`, in order. Each is of `preamble + lemmas + "theorem NAME" + statement + " := " + proof`.
   * This is the untrusted worker's word, and no verdict.
   */
  explore: {
    description: "Tries proofs of a statement, and gives the errors and the goals that each leaves.",
    readOnly: true,
    input: z.strictObject({
      lemmas: source.default(""),
      /** Binders and type, such as `(n : Nat) : n ≤ n + 1`. The default is the problem's. */
      statement: source.optional(),
      /** Each is a term, such as `by omega`, and may hold `sorry`. */
      proofs: z.array(source).min(1).max(256),
      /** For each proof. */
      timeMs: z.int().min(1).default(5000),
      /** Stops after the first that has no error and no goal. */
      untilProved: z.boolean().default(false),
    }),
  },
};

export interface Problem {
  /** Its full name. */
  theorem: string;
  /** The file's other theorems whose proof is `sorry`. */
  others: string[];
  /** The file is `preamble + head + statement + " := " + PROOF + rest`. `head` is such as `theorem target`. */
  preamble: string;
  head: string;
  statement: string;
  rest: string;
  /** The statement as a goal, with its binders introduced. */
  goal: Goal;
  /** What the file declares before the theorem. `parameters` are the types of its explicit arguments, and then its own. */
  definitions: {
    name: string;
    kind: "def" | "theorem" | "inductive" | "other";
    recursive: boolean;
    parameters: string[];
    result: string;
  }[];
  /** Those of ring, linarith, nlinarith, norm_num, positivity, aesop and grind that the imports provide. */
  tactics: string[];
  sha256: string;
  lean: string;
}

/** Lines and columns count from 1. In an `Attempt` they are within its proof. */
export interface Diagnostic {
  line: number;
  column: number;
  text: string;
}

/** One that a `sorry` stands for, or that a tactic block left open. */
export interface Goal {
  /** Of the `sorry`. Several goals can share one, as after `<;>`. */
  line: number;
  column: number;
  /** As Lean shows it. */
  text: string;
  /** Under the names that `expose_names` gives them. `constructors` is there if the type is inductive. */
  context: { name: string; type: string; isProof: boolean; constructors?: string[] }[];
  target: string;
  /** The goal as a theorem's binders and type, if that text elaborates to it again. Every binder is explicit. */
  statement?: string;
}

export interface Attempt {
  errors: Diagnostic[];
  goals: Goal[];
  timedOut: boolean;
}

export interface Verdict {
  verified: boolean;
  /** Why not, in a sentence. */
  reason?: string;
  /** These two are the worker's word, for repair. */
  errors: Diagnostic[];
  goals: Goal[];
  axioms: string[];
  /** Lean's version, and a warning if its kernel has known faults. */
  lean: string;
  warning?: string;
  /** SHA-256 of each text. */
  problem: string;
  candidate: string;
  fresh: boolean;
}

const time = delaySchema.min(1).max(86_400_000);

export const leanLimits = {
  memoryMb: z
    .int()
    .min(256)
    .max(1 << 20)
    .optional()
    .describe("For each Lean process. The default is 4096."),
  importTimeMs: time.optional().describe("For loading a file's imports. The default is 120000."),
  checkTimeMs: time
    .optional()
    .describe("For elaborating one file, and again for judging it. The default is 30000."),
};

export const leanDefaults = { memoryMb: 4096, importTimeMs: 120_000, checkTimeMs: 30_000, workers: 1 };

const options = {
  toolchain: pathSchema.describe("The absolute path of the folder that holds bin/lean."),
  helper: pathSchema.describe("The absolute path of the helper that was built with that toolchain."),
  libraries: z.array(pathSchema).optional().describe("Absolute paths of more folders of compiled modules."),
  workers: z.int().min(1).max(32).optional().describe("How many candidates are elaborated at once."),
  ...leanLimits,
};

export type LeanSettings = z.infer<z.ZodObject<typeof options>> & typeof leanDefaults;

/** Lean 4.33.1 mended faults through which its kernel could accept a false theorem. */
export function kernelWarning(version: string): string | undefined {
  const [major = 0, minor = 0, patch = 0] = version.split(/\D+/).map(Number);
  if ((major - 4 || minor - 33 || patch - 1) >= 0) return undefined;
  return `Lean ${version} has soundness bugs in its kernel that 4.33.1 mends. For a proof from someone you distrust, check it in a Lake project that has 4.33.1 or later.`;
}

export const lean = {
  targets: "name",
  ops,
  options,
  // The helper's path differs between hosts. A command gets only the handles that this service holds.
  kernelGrant: { ops: ["exec"], scope: ["env"] },
  holdsGrants: true,
} as const satisfies BuiltinService;
