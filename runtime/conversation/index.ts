/** One run of a conversation: what `nucleus chat`, a batch's sample and the library all drive. */
import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { type Order, programs } from "../../agents/loop/interface.ts";
import { type Attended, movedAside, startAttended } from "../attended.ts";
import { trackChanges } from "../changes/index.ts";
import { askPerson } from "../chat/approvals.ts";
import { frontName } from "../chat/front.ts";
import { type History, openHistory, type Stored } from "../chat/history.ts";
import { addUsage } from "../chat/meter.ts";
import { chatOptionFields, personOf, requireOptions } from "../chat/options.ts";
import { type Extras, planChat, type Surroundings, surroundingsOf } from "../chat/plan.ts";
import { supervise } from "../chat/supervisor.ts";
import { openSwitchboard } from "../chat/switchboard.ts";
import { trackOf } from "../chat/track.ts";
import type { ChatOptions, Conversation, TurnResult } from "../chat/types.ts";
import { Refused, SetupError } from "../errors.ts";
import { listenerOf } from "../listener.ts";
import { lock } from "../lock.ts";
import { joinMemory } from "../memory/conversation.ts";
import { shown, stateFolderOf } from "../places.ts";
import { offerProver } from "../prove/offer.ts";
import { projectFolder } from "../settings/load.ts";
import type { News } from "../team/host.ts";
import { offerUltramath } from "../ultramath/offer.ts";
import { createGrants, watchCapabilities } from "./grants.ts";
import { createJournal } from "./journal.ts";

export const maxPromptBytes = 2 << 20;
/** For a consolidation that is under way when one task ends. With none, short tasks could cut every one off. */
const memoryGraceMs = 2000;

export function requirePrompt(prompt: string): void {
  if (typeof prompt !== "string") throw new SetupError("the prompt must be a string.");
  if (!prompt.trim()) throw new SetupError("the prompt is empty.");
  if (Buffer.byteLength(JSON.stringify(prompt)) > maxPromptBytes)
    throw new SetupError(
      `the prompt is over ${maxPromptBytes} bytes. Put it in a file that the agent can read.`,
    );
}

function findEarlier(history: History, { resume, project }: ChatOptions): Stored | undefined {
  if (resume === undefined) return undefined;
  const earlier = resume === true ? history.list(projectFolder(project))[0] : history.find(resume);
  if (!earlier)
    throw new SetupError(
      `${projectFolder(project)} has no conversation to resume. nucleus sessions lists the others.`,
    );
  if (project !== undefined && projectFolder(project) !== earlier.project)
    throw new SetupError(
      `the conversation ${earlier.id} belongs to the project ${shown(earlier.project)}. Leave --project out.`,
    );
  return earlier;
}

interface Given extends Extras {
  around?: Surroundings;
  /** For a new conversation. */
  id?: string;
}

/** A resumed conversation keeps its project and its role. Its authority comes from today's settings alone. */
async function prepare(history: History, given: ChatOptions, extras: Given) {
  const earlier = findEarlier(history, given);
  const options = { ...given, project: earlier?.project ?? given.project, role: given.role ?? earlier?.role };
  const around = extras.around ?? (await surroundingsOf(options));
  const id = earlier?.id ?? extras.id ?? randomBytes(6).toString("hex");
  const person = personOf(options);
  const about = { conversation: id, resumes: history.runs(id).at(-1)?.run, person, ...extras.about };
  const keep = extras.keep ?? (options.supervised ? ["reserve" as const] : []);
  return {
    earlier,
    around,
    id,
    person,
    plan: planChat(around, options, { about, keep, spent: earlier?.spent }),
  };
}

export async function chatComposition(options: ChatOptions, prompt?: string): Promise<object> {
  using history = openHistory(stateFolderOf(options), false);
  return (await prepare(history, options, { about: { prompt } })).plan.config;
}

/** Throws a `SetupError` for bad options or settings, or an unfit host. */
export async function startConversation(
  options: ChatOptions,
  extras: Given & { sharesMemory?: boolean } = {},
) {
  await using undo = new AsyncDisposableStack();
  const history = undo.use(openHistory(stateFolderOf(options), true));
  const { earlier, around, id, person, plan } = await prepare(history, options, extras);
  const { project, stateFolder } = around;
  const { role, model } = plan.brief;
  const [{ out }, track] = [plan.config, trackOf(stateFolder, id)];
  undo.defer(await lock(track, `the conversation ${id} is open in another run. End that one first.`));

  const journal = createJournal(history, id, earlier, listenerOf(options));
  undo.defer(journal.close);
  const capabilities = watchCapabilities();
  const { onApproval, onWarning, leanProject } = options;
  const news: News = new EventEmitter();
  const say = (text: string) => journal.emit({ agent: frontName, type: "notice", text });
  const tokensLeft = () =>
    plan.ceiling === undefined ? undefined : Math.max(0, plan.ceiling - journal.totals.spent);
  const attended: Attended = await startAttended(
    plan,
    stateFolder,
    {
      onRecord(record) {
        capabilities.onRecord(record);
        journal.onRecord(record);
        news.emit("record", record);
        if (record.type === "mask" && record.movedTo) say(movedAside(record));
      },
      onApproval: onApproval && ((request) => void askPerson(attended, request, onApproval, person)),
    },
    onWarning,
  );
  undo.defer(attended.close);
  if (plan.offersProver) await offerProver(attended.context, around, leanProject);
  const shares = extras.sharesMemory ?? true;
  const holds = (op: string): boolean => grants.current().memory?.ops?.includes(op) === true;
  const memory = undo.use(await joinMemory(attended.context, around, { id, plan, options, shares, holds }));
  const switchboard = await openSwitchboard(attended);
  const host = { switchboard, news, plan, memory: memory.offered };
  const note = (text: string) => supervisor.note(text);
  // A batch's copy is gone before anyone could read the report.
  const offersTeam = plan.brief.tools.includes("ultramath") && !around.origin;
  const ultramath = offersTeam
    ? await offerUltramath({ around, host, leanProject, tokensLeft, say, note })
    : undefined;
  const grants = createGrants(attended, plan, capabilities.ids, person, memory.handles);
  const supervisor = supervise(switchboard, {
    name: programs.agent,
    birth: () => ({ args: memory.brief(), grants: grants.current() }),
    history: () => history.context(id),
    onReport: (agent, report) => memory.onReport(report, journal.onReport(agent, report)),
  });
  undo.defer(supervisor.dismiss);
  undo.use(ultramath);
  const changes = options.supervised ? undo.use(trackChanges(project, stateFolder, onWarning)) : undefined;
  const closed = new AbortController();
  let busy: Promise<unknown> | undefined;

  async function exclusively<Result>(work: () => Promise<Result>): Promise<Result> {
    if (busy) throw new Refused("a turn is running. Wait for it, or stop it.");
    if (closed.signal.aborted) throw new Refused("the conversation has been closed.");
    const working = work();
    busy = working.catch(() => {});
    try {
      return await working;
    } finally {
      busy = undefined;
    }
  }

  async function turn(order: Order, signal?: AbortSignal): Promise<TurnResult> {
    if (!journal.hasBegun() && (earlier || order.type === "prompt"))
      journal.begin(
        { project, role, model, title: order.type === "prompt" ? order.text : "" },
        attended.run.id,
        out,
        track,
      );
    const before = journal.totals.usage;
    const ending = await supervisor.order(order, AbortSignal.any([closed.signal, signal ?? closed.signal]));
    await journal.settled();
    const usage = addUsage(journal.totals.usage, before, -1);
    return { ok: ending.stop === "answered", ...ending, usage, conversation: id, out, track };
  }

  function tell(text: string): void {
    say(text);
    note(`[${text}]`);
  }

  function tracked() {
    if (!changes) throw new Refused("changes are tracked only in a supervised conversation.");
    return changes;
  }

  // A batch's samples leave the consolidating to a later chat.
  if (!around.origin)
    memory.watch({
      isBusy: () => busy !== undefined,
      say,
      note,
    });
  undo.defer(memory.stopWatching);

  /** With `again`, the history has the prompt already. */
  const prompt = (text: string, signal?: AbortSignal, again?: boolean) =>
    exclusively(() => {
      requirePrompt(text);
      const work = () => turn({ type: "prompt", text, again }, signal);
      return changes ? changes.around(work, signal) : work();
    });

  const cleanUp = undo.move();
  let closing: Promise<void> | undefined;
  const conversation: Conversation = {
    id,
    send: (text, { signal } = {}) => prompt(text, signal),
    compact: ({ signal } = {}) => exclusively(() => turn({ type: "compact" }, signal)),
    status: () => ({
      ...{
        conversation: id,
        project,
        model,
        role,
        out,
        busy: busy !== undefined,
        ...journal.now(),
        grants: grants.list(),
      },
      tokensLeft: tokensLeft(),
    }),
    async grant(what) {
      const { name, terms } = await grants.grant(what, supervisor.child());
      tell(`The person has granted ${name}: ${terms}`);
      return name;
    },
    revoke: (name) => tell(`The person has revoked ${name}: ${grants.revoke(name, supervisor.child())}`),
    diff: () => tracked().diff(),
    undo: () =>
      exclusively(async () => {
        const result = await tracked().undo();
        const { restored } = result;
        const rest = restored.length > 50 ? ` and ${restored.length - 50} more` : "";
        if (restored.length > 0)
          tell(`The person has undone the last turn's changes to ${restored.slice(0, 50).join(", ")}${rest}`);
        return result;
      }),
    close() {
      closed.abort();
      closing ??= Promise.resolve(busy).then(() => cleanUp.disposeAsync());
      return closing;
    },
  };
  return {
    ...{ conversation, attended, supervisor, history, memory, prompt, tell },
    forget: grants.forget,
    exploration: () => ultramath?.running(),
  };
}

export async function openWarm(options: ChatOptions) {
  requireOptions(options, chatOptionFields);
  const started = await startConversation(options);
  started.supervisor.warm();
  return started;
}

export const openConversation = async (options: ChatOptions = {}): Promise<Conversation> =>
  (await openWarm(options)).conversation;

export async function runTask(
  prompt: string,
  { signal, ...options }: ChatOptions & { signal?: AbortSignal } = {},
): Promise<TurnResult> {
  requirePrompt(prompt);
  if (signal !== undefined && !(signal instanceof AbortSignal))
    throw new SetupError("signal must be an AbortSignal.");
  const { conversation, memory } = await openWarm(options);
  try {
    return await conversation.send(prompt, { signal });
  } finally {
    await memory.stopWatching(signal?.aborted ? 0 : memoryGraceMs);
    await conversation.close();
  }
}
