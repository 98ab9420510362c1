/** The acceptance checks: the project's, the person's and the lead's. They are frozen once. */
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import { SetupError } from "../errors.ts";
import { teamTool } from "../team/tools.ts";
import { type Bench, describeRun } from "./bench.ts";
import { commandSchema } from "./plan.ts";
import type { Site } from "./site.ts";
import { checksFolder } from "./tree.ts";
import type { Check, Outcome } from "./types.ts";

/** The program is not there. For `python -m`, that is the module. */
const lacksProgram = ({ status, output }: Outcome) =>
  status === 127 || /^\S*python[\d.]*: No module named \S+\s*$/.test(output);

/** How sh and Python, Node, Node's test runner and pytest say that a script is not there. */
const lacksScript =
  /^(sh|\S*python[\d.]*): .*(can't|cannot) open |^ +requireStack: \[\]$|^Could not find '|^ERROR: file or directory not found: /im;

/** That shows nothing about behaviour. */
const didNotRun = (outcome: Outcome) =>
  outcome.status === 126 || lacksProgram(outcome) || lacksScript.test(outcome.output);

export const showsChange = ({ original }: Check): boolean => !original.passed && !didNotRun(original);

const input = z.strictObject({
  commands: z.array(commandSchema).min(1).max(20).describe("Bash commands. Status 0 is a pass."),
  files: z
    .array(
      z.strictObject({
        name: z.string().regex(/^\w[\w.-]{0,99}$/),
        text: z.string().max(50_000),
      }),
    )
    .max(20)
    .optional()
    .describe(`Scripts or data for the commands, which find each at ${checksFolder}/NAME.`),
});

type Draft = z.infer<typeof input>;
export type Acceptance = ReturnType<typeof createAcceptance>;

export function createAcceptance({ plan, original, emit }: Site, bench: Bench) {
  let checks: Check[] = [];
  let files: Record<string, string> = {};
  let state: "open" | "trying" | "frozen" = "open";
  /** The files that each run of the lead's had, by its call. */
  const drafts = new Map<string, string>();

  async function tried(earlier: Check[], source: Check["source"], commands: string[], given = {}) {
    const all = [...earlier];
    const errand = { files: given, agent: source === "lead" ? source : "nucleus", call: "baseline" };
    for (const command of commands)
      if (!all.some((check) => check.command === command))
        all.push({ command, source, original: await bench.run(command, original, errand) });
    return all;
  }

  const onOriginal = (some: Check[]) =>
    some.map((check) => describeRun(check.command, check.original)).join("\n");

  async function draft({ commands, files: list = [] }: Draft) {
    const given = Object.fromEntries(list.map(({ name, text }) => [name, text]));
    const all = await tried(checks, "lead", commands, given);
    for (const { original } of all.slice(checks.length)) drafts.set(original.call, JSON.stringify(given));
    // The lead has been shown the others.
    return { given, all, shown: onOriginal(all.filter(({ command }) => commands.includes(command))) };
  }

  async function freeze(wanted: Draft): Promise<string> {
    const { given, all, shown } = await draft(wanted);
    const unfit = plan.refactor
      ? all.some((one) => one.source === "lead" && !one.original.passed)
      : !all.some(showsChange);
    if (unfit) {
      const rule = plan.refactor
        ? "no behaviour is to change, so your checks must pass on the original tree"
        : "at least one check must fail on the original tree, and a missing command or script does not count";
      throw new NucleusError("invalid", `nothing is frozen: ${rule}.\n${shown}`);
    }
    [checks, files, state] = [all, given, "frozen"];
    emit({ agent: "lead", type: "frozen", checks });
    return `The checks are frozen. On the original tree:\n${shown}`;
  }

  async function whileOpen(work: () => Promise<string>): Promise<string> {
    if (state !== "open")
      throw new NucleusError(
        "denied",
        `the checks are ${state === "frozen" ? state : "being tried"} already`,
      );
    state = "trying";
    try {
      return await work();
    } finally {
      if (state === "trying") state = "open";
    }
  }

  return {
    checks: () => checks,
    files: () => files,
    isFrozen: () => state === "frozen",
    /** The lead's files could change what the project's and the person's commands do, so those run without. */
    filesFor: (command: string) =>
      checks.some((check) => check.command === command && check.source !== "lead") ? {} : files,
    /** A run with files that were not frozen says nothing of the check that was. */
    isDiscarded: (call: string) => drafts.has(call) && drafts.get(call) !== JSON.stringify(files),
    onOriginal: () => onOriginal(checks) || "(There are none.)",
    /** For a worker. */
    describe: () =>
      [
        ...checks.map(({ command }) => `$ ${command}`),
        ...Object.entries(files).map(([name, text]) => `\n${checksFolder}/${name} holds:\n${text}`),
      ].join("\n"),
    /** Before any token is spent. */
    async runGiven(): Promise<void> {
      const commands = plan.tests.map(({ command }) => command);
      checks = await tried([], "project", commands);
      const missing = checks.find(({ original }) => lacksProgram(original));
      if (missing)
        throw new SetupError(
          `the test command "${missing.command}" cannot run in a sandbox: ${missing.original.output.trim().split("\n").at(-1)}\nAdd its program's folder to "toolchains" in the settings, or name another with --test-command.`,
        );
      checks = await tried(checks, "person", plan.checks);
    },
    tools: {
      try_checks: teamTool({
        description: "Runs checks as set_checks does, in a copy where they can build, and freezes nothing.",
        input,
        run: (wanted) => whileOpen(async () => (await draft(wanted)).shown),
      }),
      set_checks: teamTool({
        description: "Runs your acceptance checks on the original project, and freezes them for good.",
        input,
        run: async (wanted) => ({ text: await whileOpen(() => freeze(wanted)), ends: true }),
      }),
    },
  };
}
