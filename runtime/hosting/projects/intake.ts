/** Brings many files into a project at once, and takes the checkpoint that they are later compared with. */
import { renameSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Base } from "../base.ts";
import { Refusal } from "../refusal.ts";
import { discard, onDisk } from "./disk.ts";
import { receive, type Upload } from "./files.ts";
import { checkpointOf, layOut, scratchIn } from "./folders.ts";
import type { Projects, Visit } from "./index.ts";
import type { RunJob } from "./jobs.ts";
import type { GitSource, Unpacked } from "./shapes.ts";

/** For a job that would leave things half done if it were killed. */
const never = new AbortController().signal;
const sizeOf = (file: string) => statSync(file, { throwIfNoEntry: false })?.size ?? 0;

export type Intake = ReturnType<typeof createIntake>;

/** Clones wait for another machine, so `runClone` is apart from `run`, and they keep nobody's job waiting. */
export function createIntake({ config, log }: Base, { imports }: Projects, run: RunJob, runClone: RunJob) {
  const busy = new Set<string>();

  /** Each of these may fill the project's room with drafts, so it has one at a time. */
  function alone({ name }: Visit): Disposable {
    if (busy.has(name))
      throw new Refusal(
        "conflict",
        `the project ${name} is taking an archive or a checkpoint. Try again when it is done.`,
      );
    busy.add(name);
    return { [Symbol.dispose]: () => void busy.delete(name) };
  }

  async function takeCheckpoint(visit: Visit, scratch: string): Promise<void> {
    const { places, claim, signal } = visit;
    await visit.remeasure();
    const replaced = sizeOf(checkpointOf(places));
    const draft = await run(
      "draftCheckpoint",
      { places, scratch, room: claim.room() + replaced },
      signal,
      visit.token,
    );
    await claim.hold(Math.max(0, onDisk(sizeOf(draft)) - replaced));
    renameSync(draft, checkpointOf(places));
    claim.keep();
    await visit.remeasure();
  }

  /** The first files of a project are its starting point. They are in, so a checkpoint that fails does not fail them. */
  async function bringIn(visit: Visit, scratch: string, from: string, bytes: number): Promise<void> {
    await visit.claim.hold(bytes);
    const wasEmpty = await run("moveIn", { from, files: visit.places.files }, never, visit.token);
    visit.claim.keep();
    if (!wasEmpty) return visit.remeasure();
    await takeCheckpoint(visit, scratch).catch((err) =>
      log.warn({ err, project: visit.name }, "no checkpoint was taken"),
    );
  }

  async function cloneInto(visit: Visit, source: GitSource): Promise<void> {
    const { places, claim, signal } = visit;
    // A server that was killed may have moved some of it in.
    await discard(places.files);
    layOut(places);
    await visit.remeasure();
    await using scratch = scratchIn(places);
    const to = join(scratch.folder, "clone");
    const terms = {
      hosts: config.gitHosts ?? [],
      room: Math.max(0, claim.room()),
      seconds: config.cloneSeconds,
    };
    await bringIn(
      visit,
      scratch.folder,
      to,
      await runClone("clone", { source, places, to, ...terms }, signal),
    );
  }

  async function importInto(name: string, source: GitSource): Promise<void> {
    using visit = imports.visit(name);
    try {
      await cloneInto(visit, source);
      imports.end(name);
    } catch (err) {
      // The next start takes it up again.
      if (visit.signal.reason?.code === "unavailable") return;
      if (!(err instanceof Refusal)) log.error({ err, project: name }, "a clone failed");
      const why = err instanceof Refusal ? err.message : "the server failed. Its log has the cause.";
      imports.end(name, `${source.url} was not cloned: ${why}`);
    }
  }

  return {
    /** Begins the clones that wait: all of them, or one project's. */
    beginImports(only?: string): void {
      for (const [name, source] of imports.waiting())
        if ((only ?? name) === name)
          importInto(name, source).catch((err) => log.error({ err }, "a clone failed"));
    },

    async unpack(visit: Visit, upload: Upload): Promise<Unpacked> {
      using _ = alone(visit);
      await using scratch = scratchIn(visit.places);
      const [archive, to] = [join(scratch.folder, "archive"), join(scratch.folder, "unpacked")];
      await receive(visit, upload, archive);
      await visit.remeasure();
      const most = { bytes: Math.max(0, visit.claim.room()), entries: config.limits.archiveEntries };
      const {
        files,
        bytes,
        onDisk: taken,
      } = await run("unpack", { archive, to, most, keys: visit.keys }, visit.signal, visit.token);
      await rm(archive);
      await bringIn(visit, scratch.folder, to, taken);
      return { files, bytes };
    },

    async checkpoint(visit: Visit): Promise<void> {
      using _ = alone(visit);
      await using scratch = scratchIn(visit.places);
      await takeCheckpoint(visit, scratch.folder);
    },
  };
}
