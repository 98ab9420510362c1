/** A sample on a worker: the batch's own `runSample`, with a workspace from the shared folder. */
import { constants, copyFileSync, existsSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../../../sdk/errors.ts";
import { requireFitHost } from "../../batch/here.ts";
import { runSample, type SampleContext } from "../../batch/sample.ts";
import { viewFor } from "../../batch/view.ts";
import { copyFolder, removeFolder } from "../../folders.ts";
import { clipped } from "../../text.ts";
import type { Attempt } from "../attempt.ts";
import { digestOfFolder } from "../digest.ts";
import { places } from "../folder.ts";
import type { BatchTerms } from "../format.ts";
import { type SampleOutput, sampleInputSchema, sampleOutputSchema } from "./shapes.ts";

/** Whole or not at all. An agent can leave what cannot be copied, and that must not cost the sample its verdict. */
export async function passCopyOn(from: string, to: string, warn: (text: string) => void): Promise<boolean> {
  try {
    await copyFolder(from, to);
    return true;
  } catch (error) {
    warn(`a sample's copy cannot be kept: ${clipped(messageOf(error), 300)}`);
    await removeFolder(to);
    return false;
  }
}

/** With `checksHost`, a missing key or a bad role is one refusal, and not an error in every sample. */
export async function workOnSample(
  { host, job, task, settings, state, work, back, signal }: Attempt,
  { options, needs, kind: _, ...own }: BatchTerms,
  checksHost: boolean,
): Promise<SampleOutput> {
  const { input, sample = 1 } = job.entry(task);
  const { workspace, ...given } = job.folder.get(input, sampleInputSchema);
  const except = [...(settings.grants?.except ?? []), ...workspace.hidden];
  const { surroundings } = viewFor(
    {
      ...{ project: host.project, files: host.files, keyFiles: host.keyFiles, stateFolder: state },
      settings: { ...settings, grants: { ...settings.grants, except } },
      tools: host.tools.filter(({ name }) => needs.tools.includes(name)),
    },
    host.hidden,
  );
  const copy = join(work, "workspace");
  const plan: SampleContext["plan"] = {
    ...{ ...own, surroundings, scratch: work, shareMemory: false, copyOf: () => copy },
    agentOptions: { ...options, model: settings.model, stateDir: state, onWarning: host.warn },
  };
  if (checksHost) await requireFitHost(plan);

  const from = job.folder.at(places.workspace(workspace.number));
  async function fetchWorkspace(): Promise<string | undefined> {
    await copyFolder(from, copy, new Set(), signal);
    // Of the copy, so that no link in the shared folder can make this host's own files a workspace.
    if ((await digestOfFolder(copy, signal)) === workspace.digest) return workspace.commit;
    throw new Error("the workspace in the shared folder is not the one that was submitted");
  }
  const result = await runSample({ ...given, source: { from, isLocal: false } }, sample, {
    ...{ plan, signal, onEvent() {} },
    workspaces: { copy: fetchWorkspace },
  });

  const { out, commandsOut, track } = result;
  if (track && existsSync(track)) copyFileSync(track, join(back, "track.jsonl"), constants.COPYFILE_EXCL);
  if (result.copy) await passCopyOn(copy, join(back, "copy"), host.warn);
  const [run, commandsRun] = [out, commandsOut].map((path) => path && basename(path));
  return sampleOutputSchema.parse({ ...result, run, commandsRun });
}
