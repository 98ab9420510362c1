/** A verified change. A later attempt starts over, and is judged against the tree that the first one froze. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { removeFolder } from "../../../folders.ts";
import { startQuorum } from "../../../quorum/index.ts";
import { keptFolderOf } from "../../places.ts";
import type { Ending, Job, Work } from "../work.ts";

export async function start({
  request,
  options,
  places,
  run,
  signal,
  begun,
  emit,
}: Job<"quorum">): Promise<Work> {
  const { task, preset, checks, testCommand, refactor, rounds } = request;
  const original = join(keptFolderOf(places, run), "original");
  const quorum = startQuorum(
    task,
    { ...options, preset, checks, testCommand, refactor, rounds, signal, onEvent: emit },
    original,
  );
  const done = quorum.result.then(async ({ out: _, folder, ...result }): Promise<Ending> => {
    const patch = readFileSync(join(folder, "change.patch"), "utf8");
    const ending = { ok: result.verified, result: { kind: "quorum", ...result, patch } } as const;
    if (result.stop === "stopped") return { ...ending, how: "stopped" };
    if (result.stop === "failed") return { ...ending, how: "failed", error: result.reason };
    // A server that has gone will never learn of this end, and starts the work again.
    if (result.verified && !signal.aborted) await removeFolder(original);
    return ending;
  });
  await Promise.race([begun, done]);
  return { title: task, view: () => ({ kind: "quorum", team: quorum.status() }), done };
}
