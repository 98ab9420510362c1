/** One run of an exploration, in a host that is its own or a conversation's. */
import { join } from "node:path";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { Surroundings } from "../chat/plan.ts";
import { SetupError } from "../errors.ts";
import { channelLimits } from "../team/channel.ts";
import { lead } from "../team/lead.ts";
import type { Seat, Terms } from "../team/seat.ts";
import { openTeam } from "../team/team.ts";
import type { TeamOptions } from "../team/types.ts";
import { counted } from "../text.ts";
import { boardTools, entryIn } from "./board.ts";
import { type Context, prompt } from "./context.ts";
import { directionTools } from "./directions.ts";
import { makeFolder, membersFolder, problemFile, reportFile, writeWhole } from "./folder.ts";
import { driveMembers } from "./members.ts";
import { confirm, outcomeOf } from "./outcome.ts";
import { entryBlocks, writeReport } from "./report.ts";
import { reportTools } from "./reports.ts";
import { coordinatorName, type Member, membersOf, pendingReport, type State } from "./state.ts";
import type { Exploration } from "./store.ts";
import { coordinatorTerms, memberTerms } from "./terms.ts";
import type { Outcome, Running } from "./types.ts";

const reportEveryMs = 2000;

export const trackOf = (stateFolder: string, id: string): string =>
  join(stateFolder, "ultramath", id, "track.jsonl");

function layOut(state: State, warn?: (text: string) => void): void {
  const { setup } = state;
  try {
    writeWhole(problemFile(setup), `${setup.problem.text}\n`);
    writeReport(state);
  } catch (error) {
    throw new SetupError(`${setup.folder} cannot hold the exploration: ${messageOf(error)}`);
  }
  for (const { name } of membersOf(state)) {
    const folder = join(membersFolder(setup), name);
    try {
      makeFolder(folder);
      if (setup.target) writeWhole(join(folder, "problem.lean"), setup.target.statement.text);
    } catch (error) {
      // A member can spoil its own folder, and that must not keep the others from resuming.
      warn?.(`the folder of ${name} is not as it should be: ${messageOf(error)}`);
    }
  }
}

function waitingReports(state: State): string {
  const ids = membersOf(state).flatMap(({ name }) => pendingReport(state, name)?.id ?? []);
  return ids.length > 0 ? prompt("reports-wait", { ids: ids.join(", ") }) : "";
}

/** Nothing if the coordinator can sleep until it is woken. A kill may have come before it read the person's messages. */
function openingOf({ state, messagesOf }: Exploration): string | undefined {
  const heard = messagesOf(coordinatorName);
  const unread = state.posts.filter(
    ({ from, id }) =>
      from === "person" && !heard.some(({ text }) => text.includes(`{"id":${id},"from":"person"`)),
  );
  const waiting = [...unread.map((post) => JSON.stringify(post)), waitingReports(state)].join("\n").trim();
  return heard.length > 0 || waiting ? `${prompt("resumed")}\n\n${waiting}`.trim() : undefined;
}

export interface Exploring
  extends Pick<Context, "host" | "reach" | "lean">,
    Pick<TeamOptions, "onEvent" | "onWarning"> {
  around: Pick<Surroundings, "stateFolder">;
}

export async function explore(
  exploration: Exploration,
  { around, onEvent, onWarning, ...given }: Exploring,
): Promise<Running> {
  const { state, save } = exploration;
  const { setup } = state;
  const { attended } = given.host.switchboard;
  setup.runs.push({ run: attended.run.id, out: attended.out });
  exploration.saveSetup();
  layOut(state, onWarning);

  const over = new AbortController();
  const storedAs = ({ name }: Seat) => state.seats.find((member) => member.name === name) as Member;
  const team = await openTeam(given.host, {
    track: trackOf(around.stateFolder, setup.id),
    earlierPosts: state.posts,
    onPost: (post) => save("posts", post),
    onSpend: (seat) => save("seats", Object.assign(storedAs(seat), { spent: seat.totals.spent })),
    ...{ onEvent, onWarning },
    deliver(seat, text) {
      const pending = pendingReport(state, seat.name);
      if (pending)
        throw new NucleusError(
          "unavailable",
          `${seat.name} waits for report_feedback on report ${pending.id}`,
        );
      if (seat.state() !== "working") throw new NucleusError("unavailable", `${seat.name} is not at work`);
      seat.note(text);
    },
  });
  function tellMembers(text: string, but?: string): void {
    for (const { name, direction } of membersOf(state)) {
      const seat = team.seatNamed(name);
      if (name !== but && direction !== undefined && seat.state() === "working") seat.note(text);
    }
  }
  const context: Context = { ...exploration, ...given, team, over, tellMembers };
  const directions = directionTools(context);
  const members = driveMembers(context, directions.isOutOfTries);
  await team.offer("board", { ...directions.tools, ...boardTools(context) });
  await team.offer("report", reportTools(context, members.onFeedback));

  function hire(
    { name, direction, spent }: Member,
    terms: () => Terms,
    onSaid?: (text: string) => void,
  ): Seat {
    return team.hire({
      ...{ name, terms, purpose: direction, earlier: { messages: exploration.messagesOf(name), spent } },
      onMessage(entry) {
        exploration.addMessages(name, entry);
        if (!Array.isArray(entry) && entry.role === "assistant" && entry.text.trim()) onSaid?.(entry.text);
      },
    });
  }
  const head = state.seats[0] as Member;
  const coordinator = hire(
    head,
    () => coordinatorTerms(context),
    (text) => team.notice(text, head.name),
  );
  const seats = membersOf(state).map(
    (member) => [member, hire(member, () => memberTerms(context, member))] as const,
  );

  let written = { posts: 0, entries: state.entries.length };
  function keepReport(): void {
    try {
      writeReport(state, written.entries);
      written = { posts: state.posts.length, entries: state.entries.length };
    } catch (error) {
      team.notice(`the report cannot be written: ${messageOf(error)}`);
    }
  }

  async function finish(): Promise<Outcome> {
    const timer = setInterval(() => state.posts.length > written.posts && keepReport(), reportEveryMs);
    const working = Promise.all(seats.map(([member, seat]) => members.run(member, seat)));
    const leading = lead(coordinator, team.channel, {
      opening: openingOf(exploration),
      signal: over.signal,
      othersAreWorking: members.anyIsWorking,
      reminder: () => waitingReports(state) || prompt("nobody-works"),
    });
    const aborted = attended.lost.catch((why) => {
      if (why instanceof SetupError) throw why;
      return `the run was aborted: ${messageOf(why)}`;
    });
    let error: string | undefined;
    try {
      error = await Promise.race([leading, working.then(() => leading), aborted]);
    } finally {
      over.abort();
      clearInterval(timer);
      await team[Symbol.asyncDispose]();
      await Promise.allSettled([working, leading]);
      written.entries = 0;
      keepReport();
    }
    return outcomeOf(state, {
      stop: error === undefined ? "cancelled" : "unfinished",
      error,
      usage: team.status("").usage,
    });
  }

  return {
    id: setup.id,
    report: reportFile(setup),
    state,
    status: () =>
      team.status(
        `ultramath ${setup.id}: ${state.entries.length} on the board, ${counted(state.reports.length, "report")}`,
      ),
    tell(text, from) {
      if (text.length > channelLimits.textLength)
        throw new NucleusError("limit", `a message has at most ${channelLimits.textLength} characters`);
      team.channel.relay(from, "question", text.toWellFormed());
    },
    show: (entry) => entryBlocks(entryIn(state, entry)).join("\n\n"),
    confirm(entry, person) {
      confirm(exploration, entry, person);
      const news = `The person has confirmed that the Lean statement of entry ${entry} is the problem.`;
      tellMembers(`[${news}]`);
      team.channel.relay("nucleus", "result", news);
    },
    stop: () => over.abort(),
    done: finish(),
  };
}
