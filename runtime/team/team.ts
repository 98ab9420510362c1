/** Agents that work side by side under one front, with a channel to their lead. */
import type { AuditRecord } from "../../kernel/audit/records.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { meter, noUsage, type Totals } from "../chat/meter.ts";
import { childOf } from "../chat/switchboard.ts";
import { openTrack } from "../chat/track.ts";
import { listenerOf } from "../listener.ts";
import { createChannel } from "./channel.ts";
import { channelTools } from "./channel-tools.ts";
import type { TeamHost } from "./host.ts";
import { relayJobs } from "./jobs.ts";
import { createSeat, type Hiring, type Seat } from "./seat.ts";
import { type Desk, serveTools, type TeamTool } from "./tools.ts";
import type { Post, TeamEvent, TeamOptions, TeamStatus } from "./types.ts";

export interface TeamSetup extends Pick<TeamOptions, "onEvent" | "onWarning"> {
  /** The file that takes every event. */
  track: string;
  earlierPosts?: Post[];
  onPost?(post: Post): void;
  /** After each change to what a seat has spent. */
  onSpend?(seat: Seat): void;
  /** Passes the lead's words to a worker, or throws. By default, only to one that is at work. */
  deliver?(seat: Seat, text: string): void;
}

export type Team = Awaited<ReturnType<typeof openTeam>>;

export function deliverIfWorking(seat: Seat, text: string): void {
  if (seat.state() !== "working") throw new NucleusError("unavailable", `${seat.name} has finished`);
  seat.note(text);
}

/** Disposing of it revokes all that its agents hold. */
export async function openTeam(host: TeamHost, setup: TeamSetup) {
  const { switchboard, news } = host;
  const { context, run } = switchboard.attended;
  const track = openTrack(setup.track, run.id);
  const seats = new Map<string, Seat>();
  const meters = new Map<Seat, ReturnType<typeof meter>>();
  const byProcess = new Map<string, Seat>();
  /** A call that the front makes for a seat, on the seat's own loan, is the seat's to pay for. */
  const payers = new Map<string, Seat>();
  const desks: Desk[] = [];
  const totals: Totals = { usage: noUsage, spent: 0 };
  const whole = meter(totals, () => {});
  let isOpen = true;

  function emit(event: TeamEvent): void {
    if (!isOpen) return;
    track.add(event);
    listenerOf(setup)(event);
  }

  const seatOf = (process: string) =>
    process.startsWith(`${context.process}/`) ? byProcess.get(childOf(process)) : undefined;
  const channel = createChannel({
    earlier: setup.earlierPosts,
    onPost(post) {
      setup.onPost?.(post);
      emit({ agent: post.from, type: "post", post });
    },
  });
  const jobs = relayJobs(channel, (process) => seatOf(process)?.name);

  function onRecord(record: AuditRecord): void {
    jobs.onRecord(record);
    const own = seatOf(record.process);
    if (record.type === "call") {
      const payer = own ?? payers.get(record.capability?.split(".")[0] ?? "");
      if (
        payer &&
        (own ? record.lent.some(({ service }) => service === "model") : record.service === "model")
      )
        payers.set(record.id, payer);
    }
    const payer = own ?? ("id" in record ? payers.get(record.id) : undefined);
    if (!payer) return;
    whole.onRecord(record);
    meters.get(payer)?.onRecord(record);
  }
  news.on("record", onRecord).on("adopted", jobs.onAdopted);

  function seatNamed(name: string): Seat {
    const seat = seats.get(name);
    if (!seat)
      throw new NucleusError("not_found", `the team has no ${name}. It has ${[...seats.keys()].join(", ")}`);
    return seat;
  }

  /** Before the seats that use them are started. */
  async function offer(service: string, tools: Record<string, TeamTool>): Promise<void> {
    const nameOf = (caller: string) => seatNamed(seatOf(caller)?.name ?? caller).name;
    desks.push(await serveTools(switchboard, service, tools, nameOf));
  }
  const { deliver = deliverIfWorking } = setup;
  await offer(
    "channel",
    channelTools(channel, (to, text) => deliver(seatNamed(to), text)),
  );

  return {
    channel,
    offer,
    seatNamed,
    seats: () => [...seats.values()],
    /** The seat that a process in the records belongs to. */
    seatOf,
    /** For the person. */
    notice: (text: string, agent = "nucleus") => emit({ agent, type: "notice", text }),
    /** Its process starts with its first prompt. */
    hire(hiring: Hiring): Seat {
      const seat: Seat = createSeat(
        { host, desks, emit, onStart: (process) => byProcess.set(process, seat) },
        hiring,
      );
      seats.set(seat.name, seat);
      meters.set(
        seat,
        meter(seat.totals, (_, usage) => {
          if (usage) emit({ agent: seat.name, type: "usage", usage });
          else setup.onSpend?.(seat);
        }),
      );
      return seat;
    },
    status: (stage: string): TeamStatus => ({
      stage,
      seats: [...seats.values()].map((seat) => seat.status()),
      usage: totals.usage,
      tokensLeft: host.tokens === undefined ? undefined : Math.max(0, host.tokens - totals.spent),
    }),
    async [Symbol.asyncDispose](): Promise<void> {
      if (!isOpen) return;
      // The jobs that this ends are no news.
      news.off("adopted", jobs.onAdopted);
      jobs.stop();
      await Promise.race([
        switchboard.attended.run.done,
        Promise.all([...seats.values()].map((seat) => seat.revoke())),
      ]);
      await whole.settled();
      news.off("record", onRecord);
      isOpen = false;
      track.close();
    },
  };
}
