/** The verifier's tools. It never holds a copy that counts: the front runs each command for it, on a pristine one. */
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import { textSchema } from "../team/channel-tools.ts";
import { teamTool } from "../team/tools.ts";
import { type Acceptance, showsChange } from "./acceptance.ts";
import { type Bench, describeRun } from "./bench.ts";
import { decidingRun } from "./gate.ts";
import { commandSchema } from "./plan.ts";
import type { Site } from "./site.ts";
import type { Tree } from "./tree.ts";
import type { Counterexample, Verdict } from "./types.ts";

const mostCounterexamples = 40;

export type Inspection = ReturnType<typeof createInspection>;

export function createInspection({ plan, ledger, original }: Site, acceptance: Acceptance, bench: Bench) {
  /** Nobody can withdraw one: whoever could would be the way around it. */
  const counterexamples: Counterexample[] = [];
  const verdicts: Verdict[] = [];
  /** By the verifier's name, until its verdict. */
  const trees = new Map<string, Tree>();
  let busy: Promise<unknown> | undefined;

  const witnesses = () =>
    acceptance
      .checks()
      .filter(showsChange)
      .map(({ command }) => command);
  const required = () => [
    ...new Set([...acceptance.checks(), ...counterexamples].map(({ command }) => command)),
  ];
  const outcomeOn = (tree: string, command: string) =>
    bench.outcomeOf(decidingRun(ledger.runs, command, tree)?.call);
  const run = (command: string, tree: Tree, agent: string, call: string) =>
    bench.run(command, tree, { files: acceptance.filesFor(command), agent, call });

  /** One call at a time, so that no verdict overtakes a command that is still running. */
  async function on<Reply>(verifier: string, work: (tree: Tree) => Promise<Reply>): Promise<Reply> {
    while (busy) await busy;
    const tree = trees.get(verifier);
    if (!tree) throw new NucleusError("denied", `${verifier} has given its verdict`);
    const working = work(tree);
    busy = Promise.allSettled([working]).then(() => {
      busy = undefined;
    });
    return working;
  }

  async function runChecks(tree: Tree, from: string, call: string): Promise<string> {
    const lines: string[] = [];
    for (const command of required())
      lines.push(
        describeRun(command, outcomeOn(tree.digest, command) ?? (await run(command, tree, from, call))),
      );
    if (!plan.refactor && required().every((command) => outcomeOn(tree.digest, command)?.passed))
      for (const command of witnesses())
        if (!(outcomeOn(original.digest, command) ?? (await run(command, original, from, call))).passed)
          break;
    return lines.join("\n");
  }

  const tools = {
    run_checks: teamTool({
      description:
        "Runs the acceptance checks and the earlier counterexamples, each on a pristine copy of the change. Only these runs count.",
      input: z.strictObject({}),
      run: (_, from, { id }) => on(from, (tree) => runChecks(tree, from, id)),
    }),
    counterexample: teamTool({
      description:
        "Runs a bash command that a correct change would pass, on a pristine copy without your files. If it fails, it blocks delivery until it passes. It cannot be withdrawn, so try it in your shell first.",
      input: z.strictObject({
        command: commandSchema,
        why: textSchema.describe("What the task requires here."),
      }),
      run: ({ command, why }, from, { id }) =>
        on(from, async (tree) => {
          if (counterexamples.length >= mostCounterexamples)
            throw new NucleusError(
              "limit",
              `there are ${mostCounterexamples} counterexamples. Give your verdict`,
            );
          const outcome = await run(command, tree, from, id);
          if (!outcome.passed && !counterexamples.some((known) => known.command === command))
            counterexamples.push({ command, why, by: from, failed: outcome });
          return `${describeRun(command, outcome)}\n${outcome.passed ? "So it refutes nothing." : "It blocks delivery."}`;
        }),
    }),
    verdict: teamTool({
      description: "Ends your work: says whether the change does what the task asks.",
      input: z.strictObject({
        holds: z.boolean(),
        text: textSchema.describe("What you tried, and what you saw."),
      }),
      run: ({ holds, text }, from) =>
        on(from, async ({ digest }) => {
          if (holds && !required().every((command) => outcomeOn(digest, command)))
            throw new NucleusError(
              "invalid",
              "call run_checks first. What you ran or quoted yourself does not count",
            );
          verdicts.push({ by: from, tree: digest, holds, text });
          trees.delete(from);
          return { text: "Noted.", ends: true };
        }),
    }),
  };

  return {
    ...{ tools, counterexamples, verdicts, witnesses, outcomeOn },
    begin: (verifier: string, tree: Tree) => void trees.set(verifier, tree),
    isOpen: (verifier: string) => trees.has(verifier),
    async close(verifier: string): Promise<void> {
      trees.delete(verifier);
      await busy;
    },
  };
}
