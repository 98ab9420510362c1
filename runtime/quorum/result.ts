/** The result, made when no agent holds anything. It puts the project as it is left through the gate once more. */
import { join } from "node:path";
import { replaceFile } from "../../sdk/disk.ts";
import { messageOf } from "../../sdk/errors.ts";
import type { Usage } from "../chat/types.ts";
import { compare } from "./difference.ts";
import type { QuorumPlan } from "./plan.ts";
import type { Protocol } from "./protocol.ts";
import type { Site } from "./site.ts";
import type { Conclusion, QuorumResult } from "./types.ts";

/** Absent if it ended before the project was copied. */
export type Work = { site: Site; protocol: Protocol } | undefined;

async function evidenceOf({ site, protocol }: NonNullable<Work>, isDelivered: boolean) {
  const { acceptance, inspection, verification, residue } = protocol;
  const now = await (isDelivered ? residue.settle() : site.copies.scan()).catch(messageOf);
  const tree = typeof now === "string" ? undefined : now;
  const withFinal = <One extends { command: string }>(one: One) => ({
    ...one,
    final: tree && inspection.outcomeOn(tree.digest, one.command),
  });
  return {
    tree: tree?.digest,
    originalTree: site.original.digest,
    faults: tree
      ? verification.faultsIn(tree)
      : [`the project cannot be read, so its changes are not known: ${now}`],
    checks: acceptance.checks().map(withFinal),
    checkFiles: acceptance.files(),
    counterexamples: inspection.counterexamples.map(withFinal),
    verdicts: inspection.verdicts,
    verifications: verification.count(),
    ...(tree && compare(site.original, tree, site.plan)),
  };
}

export async function conclude(
  { task, preset, refactor, folder, team }: QuorumPlan,
  claimed: Conclusion,
  usage: Usage,
  work: Work,
  warn?: (text: string) => void,
): Promise<QuorumResult> {
  const { patch, undo, ...evidence } = {
    ...{ faults: ["no work was begun"], checks: [], checkFiles: {}, counterexamples: [], verdicts: [] },
    ...{ verifications: 0, changes: [], testChanges: [], omitted: [], patch: "", undo: () => "" },
    ...(work && (await evidenceOf(work, claimed.stop === "verified"))),
  };
  const conclusion: Conclusion =
    claimed.stop === "verified" && evidence.faults.length > 0
      ? { ...claimed, stop: "voided", reason: "the project changed as it was being delivered" }
      : claimed;
  const result: QuorumResult = {
    ...{ v: 1, verified: conclusion.stop === "verified", ...conclusion, task, preset, refactor },
    ...{ ...evidence, usage, folder, out: team.config.out },
  };
  const files = {
    "change.patch": patch,
    "undo.patch": undo(),
    "result.json": `${JSON.stringify(result, null, 2)}\n`,
  };
  try {
    // Half of a patch would apply in part.
    for (const [name, text] of Object.entries(files))
      replaceFile(join(folder, name), text, { mode: 0o600, isAlone: true });
  } catch (error) {
    warn?.(`the result could not be kept in ${folder}: ${messageOf(error)}`);
  }
  return result;
}
