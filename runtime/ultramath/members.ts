/** Drives each member: a direction, then work and reports, until the exploration is over or the member can do no more. */
import { EventEmitter, once } from "node:events";
import { afterFailure, canGoOn, mostFailures, mostReminders } from "../team/lead.ts";
import type { Seat } from "../team/seat.ts";
import { clipped } from "../text.ts";
import { type Context, prompt } from "./context.ts";
import { mostRefusals } from "./directions.ts";
import { type Member, type MemberReport, pendingReport } from "./state.ts";

export function driveMembers({ state, save, team, over }: Context, isOutOfTries: (name: string) => boolean) {
  const feedback = new EventEmitter().setMaxListeners(0);
  const active = new Set<string>();

  const onReport = ({ id, feedback: text = "" }: MemberReport) =>
    prompt("feedback", { id: String(id), text });

  function opening({ name, direction }: Member, seat: Seat): string {
    if (direction === undefined) return prompt("register");
    const last = state.reports.findLast(({ from }) => from === name);
    if (!seat.hasHistory()) return prompt("explore");
    return [prompt("resumed"), last?.feedback === undefined ? "" : onReport(last)].join("\n\n").trim();
  }

  /** Gives why it can do no more, or nothing once the exploration is over. */
  async function work(member: Member, seat: Seat): Promise<string | undefined> {
    let text = opening(member, seat);
    let [failures, reminders] = [0, 0];
    for (;;) {
      const pending = pendingReport(state, member.name);
      if (pending) await once(feedback, member.name, { signal: over.signal }).catch(() => {});
      if (over.signal.aborted) return undefined;
      const [hadDirection, reportsBefore] = [member.direction !== undefined, state.reports.length];
      const ending = await seat.prompt(pending ? onReport(pending) : text);
      if (over.signal.aborted) return undefined;

      const report = state.reports.slice(reportsBefore).findLast(({ from }) => from === member.name);
      const hasRegistered = !hadDirection && member.direction !== undefined;
      if (hasRegistered || report) {
        // Its next process is lent what a member works with.
        if (hasRegistered) await seat.dismiss();
        [failures, reminders, text] = [0, 0, report ? onReport(report) : prompt("explore")];
      } else if (ending.stop !== "answered") {
        if (!canGoOn(ending) || ++failures >= mostFailures) return ending.error;
        team.notice(`${member.name} goes on after a fault: ${ending.error}`);
        text = afterFailure(ending);
      } else if (isOutOfTries(member.name)) return `${mostRefusals} of its directions were turned away`;
      else if (++reminders > mostReminders)
        return `it sent no ${hadDirection ? "report" : "direction"}, and last said ${JSON.stringify(clipped(ending.answer, 2000))}`;
      else text = prompt(hadDirection ? "no-report" : "register");
    }
  }

  return {
    onFeedback: ({ from }: MemberReport) => void feedback.emit(from),
    /** One that waits for feedback will send nothing unasked. */
    anyIsWorking: () => [...active].some((name) => !pendingReport(state, name)),
    async run(member: Member, seat: Seat): Promise<void> {
      active.add(member.name);
      save("seats", Object.assign(member, { fault: undefined }));
      const fault = await work(member, seat);
      if (fault !== undefined) await seat.dismiss();
      active.delete(member.name);
      if (fault === undefined) return;
      save("seats", Object.assign(member, { fault }));
      team.channel.relay(member.name, "failure", `It has stopped: ${fault}`);
    },
  };
}
