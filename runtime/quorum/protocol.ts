/** The lead's way through a quorum: checks, then work and verification, then delivery. */
import { basename, relative } from "node:path";
import * as z from "zod";
import type { Ending } from "../../agents/loop/interface.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { contains } from "../places.ts";
import { textSchema } from "../team/channel-tools.ts";
import { lead } from "../team/lead.ts";
import { type TeamTool, teamTool } from "../team/tools.ts";
import { clipped } from "../text.ts";
import { createAcceptance } from "./acceptance.ts";
import { createAssignments } from "./assignments.ts";
import { createBench } from "./bench.ts";
import { delegationTools } from "./delegation.ts";
import { createInspection } from "./inspection.ts";
import { createResidue } from "./residue.ts";
import { prompt, termsFor } from "./roles.ts";
import type { Site } from "./site.ts";
import { bytecodeFolder, checksFolder } from "./tree.ts";
import type { Conclusion } from "./types.ts";
import { createVerification } from "./verification.ts";
import { createWorkers } from "./workers.ts";

/** What the checks rely on and is no part of a change, and what no digest covers. */
const fixedPaths = ({ plan: { project, toolchains }, original }: Site) => [
  ...original.dependencies,
  ...toolchains
    .filter((folder) => contains(project, folder))
    .map((folder) => relative(project, folder) || "."),
  ...[...original.skipped].filter((path) => basename(path) !== bytecodeFolder),
  checksFolder,
];

export type Protocol = ReturnType<typeof createProtocol>;

export function createProtocol(site: Site) {
  const { plan, host, team, copies, loans, signal } = site;
  const bench = createBench(site);
  const acceptance = createAcceptance(site, bench);
  const write = host.switchboard.attended.context.handle("write");
  const assignments = createAssignments(plan.project, fixedPaths(site), write);
  const workers = createWorkers(site, acceptance, assignments);
  const inspection = createInspection(site, acceptance, bench);
  const residue = createResidue(site, assignments);
  const verification = createVerification(site, acceptance, assignments, inspection, residue);
  let decided: Conclusion | undefined;

  const leading: Record<string, TeamTool> = {
    ...delegationTools(site, workers, verification),
    verify: teamTool({
      description:
        "Freezes the project, and starts a fresh verifier on it. The outcome comes in the channel.",
      input: z.strictObject({}),
      run: () => `Started ${verification.start()}. End your turn to wait: the channel wakes you.`,
    }),
    deliver: teamTool({
      description: "Ends the work, if the project as it is now has been verified.",
      input: z.strictObject({ summary: textSchema.describe("For the person: what changed, and why.") }),
      async run({ summary }) {
        verification.requireStill();
        const faults = verification.faultsIn(await copies.scan(signal));
        if (faults.length > 0)
          throw new NucleusError("denied", `it cannot be delivered:\n${faults.join("\n")}`);
        decided ??= { stop: "verified", reason: "every check passed on the delivered tree", summary };
        return { text: "Delivered.", ends: true };
      },
    }),
  };
  const give_up = teamTool({
    description: "Ends the work as not verified.",
    input: z.strictObject({ why: textSchema }),
    run({ why }) {
      decided ??= { stop: "gave_up", reason: "the lead gave up", summary: why };
      return { text: "Ended.", ends: true };
    },
  });

  /** The kernel lets the lead call only these, so it cannot delegate first or change the checks later. */
  function served(): string[] {
    if (!acceptance.isFrozen()) return [...Object.keys(acceptance.tools), "give_up"];
    const tools = Object.keys(leading).filter((name) => name !== "workflow" || plan.preset === "standard");
    return [...tools, "give_up", "channel_read", "channel_send"];
  }
  const seat = team.hire({
    name: "lead",
    purpose: plan.task.replace(/\s+/g, " "),
    terms: () => termsFor("lead", plan.preset, { name: "lead", files: loans.reading, served: served() }),
  });

  /** Lets the turn in which `isDone` becomes true end by itself. Gives nothing if the work can go on. */
  async function leadUntil(isDone: () => boolean, opening: string, reminder: string) {
    const done = new AbortController();
    let last: Ending | undefined;
    async function turn(text: string, until?: AbortSignal): Promise<Ending> {
      last = await seat.prompt(text, until);
      if (decided || isDone()) done.abort();
      return last;
    }
    const reason = await lead({ ...seat, prompt: turn }, team.channel, {
      opening,
      signal: AbortSignal.any([signal, done.signal]),
      othersAreWorking: () => workers.areWorking() || verification.isRunning(),
      reminder: () => reminder,
    });
    await seat.dismiss();
    if (reason === undefined) return decided;
    const stop = last?.stop === "exhausted" || last?.stop === "failed" ? last.stop : "stalled";
    return { stop, reason } satisfies Conclusion;
  }

  return {
    ...{ acceptance, inspection, verification, residue, bench },
    stage(): string {
      const [command, count] = [bench.running(), verification.count()];
      const stage = verification.isRunning()
        ? `verification ${count} of ${plan.rounds + 1}`
        : !acceptance.isFrozen()
          ? "writing checks"
          : count > 0
            ? `after verification ${count} of ${plan.rounds + 1}`
            : "implementing";
      return command ? `${stage}: ${clipped(command.replace(/\s+/g, " "), 24)}` : stage;
    },
    /** Gives nothing if it was ended from outside. */
    async run(): Promise<Conclusion | undefined> {
      await acceptance.runGiven();
      await team.offer("quorum", { ...acceptance.tools, ...leading, give_up, ...inspection.tools });
      const rule = prompt(plan.refactor ? "rule-refactor" : "rule-change");
      const opening = prompt("opening", {
        task: plan.task,
        given: acceptance.onOriginal(),
        rule,
        checksFolder,
      });
      const early = await leadUntil(acceptance.isFrozen, opening, prompt("no-checks"));
      if (early || signal.aborted) return early;
      return leadUntil(() => false, prompt("frozen", { rounds: String(plan.rounds) }), prompt("no-delivery"));
    },
  };
}
