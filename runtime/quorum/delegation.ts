/** The lead's tools for handing work out. Both answer at once, so that the lead is free to answer a question. */
import * as z from "zod";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import { teamTool } from "../team/tools.ts";
import type { Site } from "./site.ts";
import type { Verification } from "./verification.ts";
import { type Report, type Workers, workerLimits, workerSchema } from "./workers.ts";

const sideBySide = z.array(workerSchema).min(1).max(workerLimits.atOnce);
const howToWait = "End your turn to wait: the channel wakes you.";

type Admitted = ReturnType<Workers["admit"]>;

export function delegationTools(
  { team, signal, background }: Site,
  workers: Workers,
  verification: Verification,
) {
  const { relay } = team.channel;

  function admit(steps: z.infer<typeof sideBySide>[]): Admitted {
    if (verification.isRunning() && steps.flat().some(({ role }) => role === "implementer"))
      throw new NucleusError(
        "unavailable",
        "a verifier is at work, and an edit would void its verdict. Wait for it",
      );
    return workers.admit(steps);
  }
  const namesIn = ({ steps }: Admitted) =>
    steps.map((step) => step.map(({ name }) => name).join(", ")).join("; then ");

  async function fanOut(admitted: Admitted): Promise<void> {
    const all = admitted.steps.flat();
    let left = all.length;
    await Promise.all(
      all.map(async (worker) => {
        const { name, ok, text } = await workers.run(worker, []);
        if (--left === 0) admitted[Symbol.dispose]();
        if (!signal.aborted) relay(name, ok ? "result" : "failure", text);
      }),
    );
  }

  /** Gives the step that failed, if one did. */
  async function runSteps(admitted: Admitted): Promise<number | undefined> {
    using _ = admitted;
    const earlier: Report[] = [];
    for (const [index, step] of admitted.steps.entries()) {
      const reports = await Promise.all(step.map((worker) => workers.run(worker, earlier)));
      if (signal.aborted) return index + 1;
      // These wake nobody. The end of the workflow does.
      for (const { name, text } of reports) relay(name, "finding", text);
      if (!reports.every(({ ok }) => ok)) return index + 1;
      earlier.push(...reports);
    }
    return undefined;
  }

  async function flow(admitted: Admitted, verify?: boolean): Promise<void> {
    const failed = await runSteps(admitted);
    if (signal.aborted) return;
    if (failed)
      relay("nucleus", "failure", `The workflow stopped, as a worker of step ${failed} did not finish.`);
    else if (!verify) relay("nucleus", "result", "The workflow has ended.");
    else
      try {
        verification.start();
      } catch (error) {
        relay("nucleus", "failure", `The workflow has ended, but was not verified: ${messageOf(error)}.`);
      }
  }

  return {
    delegate: teamTool({
      description:
        "Starts workers side by side. Their paths may not overlap. Each one's result comes in the channel.",
      input: z.strictObject({ workers: sideBySide }),
      run({ workers: wanted }) {
        const admitted = admit([wanted]);
        background(fanOut(admitted));
        return `Started ${namesIn(admitted)}. ${howToWait}`;
      },
    }),
    workflow: teamTool({
      description:
        "Runs steps in order, and each step's workers side by side. A worker is told the results of the earlier steps. It stops at a step that fails.",
      input: z.strictObject({
        steps: z
          .array(z.strictObject({ workers: sideBySide }))
          .min(1)
          .max(16),
        verify: z.boolean().optional().describe("Starts the verifier after the last step."),
      }),
      run({ steps, verify }) {
        const admitted = admit(steps.map((step) => step.workers));
        background(flow(admitted, verify));
        return `Started ${namesIn(admitted)}. ${howToWait}`;
      },
    }),
  };
}
