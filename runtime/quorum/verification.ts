/** A round: freezes the project, sets a fresh verifier on it, and tells the lead what the gate says. */
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import { removeFolder } from "../folders.ts";
import { channelLimits } from "../team/channel.ts";
import { clipped, counted } from "../text.ts";
import type { Acceptance } from "./acceptance.ts";
import type { Assignments } from "./assignments.ts";
import { describeRun } from "./bench.ts";
import { compare } from "./difference.ts";
import { faultsOf } from "./gate.ts";
import type { Inspection } from "./inspection.ts";
import type { Residue } from "./residue.ts";
import { prompt, termsFor } from "./roles.ts";
import type { Site } from "./site.ts";
import type { Tree } from "./tree.ts";
import { carryOut } from "./workers.ts";

const patchLength = 30_000;

export const isVerifier = (name: string): boolean => name.startsWith("verifier-");

export type Verification = ReturnType<typeof createVerification>;

export function createVerification(
  site: Site,
  acceptance: Acceptance,
  assignments: Assignments,
  inspection: Inspection,
  residue: Residue,
) {
  const { plan, team, copies, loans, ledger, original, signal } = site;
  const { counterexamples, verdicts } = inspection;
  let count = 0;
  let isRunning = false;

  function faultsIn(tree: Tree): string[] {
    const commandsOf = (some: { command: string }[]) => some.map(({ command }) => command);
    return [
      ...faultsOf({
        ...{ tree: tree.digest, original: original.digest, verdicts },
        runs: ledger.runs.filter(({ call }) => !acceptance.isDiscarded(call)),
        checks: acceptance.isFrozen() ? commandsOf(acceptance.checks()) : [],
        counterexamples: commandsOf(counterexamples),
        witnesses: plan.refactor ? undefined : inspection.witnesses(),
      }),
      ...residue.faultsIn(tree),
    ];
  }

  function briefOn(tree: Tree): string {
    const { changes, testChanges, patch } = compare(original, tree, plan);
    const listed = (some: typeof changes) =>
      clipped(some.map(({ how, path }) => `${how} ${JSON.stringify(path)}`).join("\n"), patchLength) ||
      "(None.)";
    return prompt("inspection", {
      task: plan.task,
      checks: acceptance.describe(),
      changes: listed(changes),
      tests: listed(testChanges),
      objections:
        verdicts.flatMap(({ holds, text }) => (holds ? [] : JSON.stringify(text))).join("\n") || "(None.)",
      patch: clipped(patch, patchLength),
    });
  }

  /** Gives why it gave no verdict, if it gave none. */
  async function inspect(name: string, tree: Tree): Promise<string | undefined> {
    await using copy = await copies.thaw(tree, acceptance.files());
    const { folder } = copy;
    const served = ["channel_post", ...Object.keys(inspection.tools)];
    const terms = () =>
      termsFor("verifier", plan.preset, { name, folder, served, files: loans.inCopy(folder) });
    const seat = team.hire({ name, purpose: `refute the tree ${tree.digest.slice(0, 12)}`, terms });
    inspection.begin(name, tree);
    try {
      let ending = await carryOut(seat, briefOn(tree), signal);
      if (ending.stop === "answered" && inspection.isOpen(name))
        ending = await carryOut(seat, prompt("no-verdict"), signal);
      return inspection.isOpen(name)
        ? `${name} gave no verdict: ${ending.error ?? "it only talked"}`
        : undefined;
    } finally {
      await seat.dismiss();
      await seat.revoke();
      await inspection.close(name);
    }
  }

  /** Gives what stands against delivery. */
  async function round(name: string): Promise<string[]> {
    const tree = await residue.freeze(signal);
    await using _ = { [Symbol.asyncDispose]: () => removeFolder(tree.root) };
    const silence = await inspect(name, tree);
    const failures = [...acceptance.checks(), ...counterexamples].flatMap((one) => {
      const outcome = inspection.outcomeOn(tree.digest, one.command);
      return outcome?.passed === false
        ? `${"why" in one ? `${one.why}\n` : ""}${describeRun(one.command, outcome)}`
        : [];
    });
    const faults = faultsIn(tree);
    return faults.length > 0 ? [...(silence ? [silence] : []), ...faults, ...failures] : [];
  }

  const outOfRounds = (why: string) =>
    site.end({ stop: "rounds", reason: `no correction round is left, and ${why}` });

  async function verify(name: string): Promise<void> {
    const against = await round(name).catch((error) => [`the verification broke off: ${messageOf(error)}`]);
    isRunning = false;
    if (signal.aborted) return;
    const left = plan.rounds + 1 - count;
    if (against.length === 0) team.channel.relay("nucleus", "result", prompt("passed", { name }));
    else if (left === 0) outOfRounds(against[0] ?? "");
    else {
      const faults = clipped(against.join("\n"), channelLimits.textLength);
      team.channel.relay(
        "nucleus",
        "failure",
        prompt("failed", { faults, left: counted(left, "correction round") }),
      );
    }
  }

  function requireStill(): void {
    const busy = isRunning ? [`verifier-${count}`] : assignments.holders();
    if (busy.length > 0) throw new NucleusError("unavailable", `${busy.join(", ")} must end first`);
  }

  return {
    faultsIn,
    requireStill,
    count: () => count,
    isRunning: () => isRunning,
    /** Gives the verifier's name. */
    start(): string {
      requireStill();
      if (count > plan.rounds) {
        outOfRounds("the lead asked for another verification");
        throw new NucleusError("limit", "no round is left");
      }
      const name = `verifier-${++count}`;
      isRunning = true;
      site.background(verify(name));
      return name;
    },
  };
}
