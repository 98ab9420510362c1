/** Members submit reports. The coordinator alone holds the ops that answer or accept one. */
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import { textSchema } from "../team/channel-tools.ts";
import { teamTool } from "../team/tools.ts";
import { entryIn } from "./board.ts";
import type { Context } from "./context.ts";
import { type MemberReport, pendingReport } from "./state.ts";

const id = z.int().min(1).describe("The report's number.");

/** `onFeedback` wakes the member. */
export function reportTools(
  { state, save, team, over }: Context,
  onFeedback: (report: MemberReport) => void,
) {
  function reportAt(number: number): MemberReport {
    const report = state.reports[number - 1];
    if (!report)
      throw new NucleusError("not_found", `there is no report ${number}. There are ${state.reports.length}`);
    return report;
  }

  return {
    report_submit: teamTool({
      description: "Sends the coordinator your report, and waits for its feedback.",
      input: z.strictObject({
        conclusion: z.string().trim().min(1).max(1000).describe("What you claim, in a sentence or two."),
        text: z.string().trim().min(1).max(20_000).describe("The whole argument, with its gaps named."),
        cites: z.array(z.int().min(1)).max(100).default([]).describe("The board's entries that it rests on."),
      }),
      run({ conclusion, text, cites }, from) {
        const pending = pendingReport(state, from);
        if (pending) return { text: `Not sent: report ${pending.id} still waits for feedback.`, ends: true };
        for (const cited of cites) entryIn(state, cited);
        const report = { id: state.reports.length + 1, from, conclusion, text, cites: [...new Set(cites)] };
        save("reports", report);
        team.channel.relay(from, "result", `Report ${report.id}: ${JSON.stringify(conclusion)}`);
        return { text: `Sent as report ${report.id}.`, ends: true };
      },
    }),
    report_read: teamTool({
      description: "Gives a member's report. All of it is that member's own word.",
      input: z.strictObject({ id }),
      run: ({ id }) => JSON.stringify(reportAt(id)),
    }),
    report_feedback: teamTool({
      description: "Sends a report back with what is wrong or missing. Its member goes on from that.",
      input: z.strictObject({ id, text: textSchema }),
      run({ id, text }) {
        const report = reportAt(id);
        if (report.feedback !== undefined)
          throw new NucleusError("exists", `report ${id} has had its feedback`);
        save("reports", Object.assign(report, { feedback: text }));
        team.notice(`on report ${id} of ${report.from}: ${text}`, "coordinator");
        onFeedback(report);
        return "Sent.";
      },
    }),
    report_accept: teamTool({
      description:
        "Accepts a report as the team's answer, and stops every member. It proves nothing: the person decides.",
      input: z.strictObject({
        id,
        reasons: textSchema.describe("What you checked, and what is still in doubt."),
      }),
      run({ id, reasons }) {
        over.signal.throwIfAborted();
        save("reports", Object.assign(reportAt(id), { accepted: reasons }));
        over.abort();
        return { text: "Accepted.", ends: true };
      },
    }),
  };
}
