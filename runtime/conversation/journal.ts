/** Stores what a run's agents report, tells the front, and knows what is going on now. */
import type { Report } from "../../agents/loop/interface.ts";
import type { History, Stored } from "../chat/history.ts";
import { meter, noUsage, type Totals } from "../chat/meter.ts";
import { isMain } from "../chat/names.ts";
import { eventOf, openTrack } from "../chat/track.ts";
import type { ChatEvent, Status } from "../chat/types.ts";

const titleLength = 2000;

export function createJournal(
  history: History,
  id: string,
  earlier: Totals | undefined,
  onEvent: (event: ChatEvent) => void,
) {
  const totals: Totals = { usage: earlier?.usage ?? noUsage, spent: earlier?.spent ?? 0 };
  const running = new Map<string, ChatEvent & { type: "tool_call"; since: number }>();
  let occupancy: Status["context"];
  let track: ReturnType<typeof openTrack> | undefined;
  /** Until the first prompt nothing is stored, so that a chat that is left at once leaves no conversation. */
  const held: ChatEvent[] = [];

  function emit(event: ChatEvent): void {
    if (track) track.add(event);
    else held.push(event);
    if (event.type === "tool_call")
      running.set(`${event.agent} ${event.id}`, { ...event, since: Date.now() });
    if (event.type === "tool_result") running.delete(`${event.agent} ${event.id}`);
    if (event.type === "ended" && isMain(event.agent)) running.clear();
    onEvent(event);
  }

  return {
    totals,
    emit,
    hasBegun: () => track !== undefined,
    begin(
      about: Pick<Stored, "project" | "role" | "model" | "title">,
      run: string,
      out: string,
      file: string,
    ): void {
      // Cut between words, so that no half of a secret is kept that the masking would not know.
      const title =
        about.title.length > titleLength
          ? about.title.slice(0, titleLength).replace(/\S*$/, "")
          : about.title;
      history.beginRun({ ...about, title, id, ...totals }, run, out);
      track = openTrack(file, run);
      for (const event of held.splice(0)) track.add(event);
    },
    ...meter(totals, (agent, usage) => {
      if (usage) emit({ agent, type: "usage", usage });
      else history.setTotals(id, totals);
    }),
    /** Gives its place in the history, if it has one. */
    onReport(agent: string, report: Report): number | undefined {
      let seq: number | undefined;
      if (isMain(agent) && (track || earlier)) {
        if (report.type === "message") seq = history.add(id, report.message);
        if (report.type === "context") seq = history.add(id, report.messages);
        if (report.type === "occupancy") occupancy = { tokens: report.tokens, window: report.window };
      }
      const event = eventOf(agent, report);
      if (event) emit(event);
      return seq;
    },
    now: (): Pick<Status, "context" | "running" | "usage"> => ({
      context: occupancy,
      usage: totals.usage,
      running: [...running.values()].map(({ agent, id, name, args, since }) => ({
        agent,
        id,
        name,
        args,
        seconds: (Date.now() - since) / 1000,
      })),
    }),
    close(): void {
      if (track) history.setTotals(id, totals);
      track?.close();
    },
  };
}
