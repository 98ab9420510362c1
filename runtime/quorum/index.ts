/** Quorum: a change to a project that is called done only once it has been verified. */

import { join } from "node:path";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import { SetupError } from "../errors.ts";
import { ownScratch } from "../leftovers.ts";
import { listenerOf } from "../listener.ts";
import { startTeamHost } from "../team/host.ts";
import type { Seat } from "../team/seat.ts";
import { deliverIfWorking, openTeam } from "../team/team.ts";
import type { TeamStatus } from "../team/types.ts";
import { openCopies } from "./copies.ts";
import { createLedger } from "./ledger.ts";
import { createLoans } from "./loans.ts";
import { planQuorum } from "./plan.ts";
import { createProtocol } from "./protocol.ts";
import { conclude, type Work } from "./result.ts";
import type { Site } from "./site.ts";
import type { Conclusion, QuorumOptions, QuorumResult } from "./types.ts";
import { isVerifier } from "./verification.ts";

export interface Quorum {
  /** Nothing until its run has started. */
  status(): TeamStatus | undefined;
  /** Settles once the records are sealed. It rejects only for bad options, settings or a host that cannot confine. */
  result: Promise<QuorumResult>;
}

const stopped: Conclusion = { stop: "stopped", reason: "it was stopped" };

function deliver(seat: Seat, text: string): void {
  if (isVerifier(seat.name))
    throw new NucleusError(
      "denied",
      "a verifier judges alone, and hears only the answers to its own questions",
    );
  deliverIfWorking(seat, text);
}

async function run(
  task: string,
  options: QuorumOptions,
  kept: string | undefined,
  show: (status: Quorum["status"]) => void,
) {
  const { onEvent, onWarning } = options;
  const plan = await planQuorum(task, options);
  await using host = await startTeamHost(plan.team, options);
  const { context, lost } = host.switchboard.attended;
  const over = new AbortController();
  const signal = AbortSignal.any([over.signal, options.signal ?? over.signal]);
  await using _scratch = await ownScratch(plan.team.around.stateFolder, plan.scratch);
  await using copies = openCopies(plan, context.handle("read").except, signal);
  await using team = await openTeam(host, {
    track: join(plan.folder, "track.jsonl"),
    onEvent,
    onWarning,
    deliver,
  });
  const ledger = createLedger(context.process, (process) => {
    const name = team.seatOf(process)?.name;
    return name && isVerifier(name) ? name : undefined;
  });
  host.news.on("record", ledger.onRecord);

  let conclusion = stopped;
  let work: Work;
  const pending: Promise<void>[] = [];
  function end(why: Conclusion): void {
    if (!signal.aborted) conclusion = why;
    over.abort();
  }
  const fail = (error: unknown) => end({ stop: "failed", reason: messageOf(error) });
  const background = (going: Promise<void>) => void pending.push(going.catch(fail));
  const emit = listenerOf({ onEvent, onWarning });
  lost.catch(fail);
  show(() => team.status(signal.aborted ? "ending" : (work?.protocol.stage() ?? "copying the project")));

  try {
    const [original, loans] = [await copies.freezeOriginal(kept), createLoans(plan, host.handles)];
    const site: Site = { plan, host, team, copies, loans, ledger, original, signal, end, background, emit };
    work = { site, protocol: createProtocol(site) };
    if (plan.tests.length === 0)
      onWarning?.("no test command was found in the project. If it has one, name it with --test-command");
    end((await work.protocol.run()) ?? stopped);
  } catch (error) {
    fail(error);
    if (error instanceof SetupError) throw error;
  } finally {
    await Promise.all([...pending, work?.protocol.bench.idle()]);
  }
  await team[Symbol.asyncDispose]();
  return await conclude(plan, conclusion, team.status("").usage, work, onWarning);
}

/** `kept` is a folder for the original tree. If an earlier try at this task has left one there, that is the original. */
export function startQuorum(task: string, options: QuorumOptions = {}, kept?: string): Quorum {
  let status: Quorum["status"] = () => undefined;
  return {
    status: () => status(),
    result: run(task, options, kept, (given) => {
      status = given;
    }),
  };
}
