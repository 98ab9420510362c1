/** One sample, from its copy to its result. It knows nothing of other samples, or of where results go. */
import { dirname } from "node:path";
import type { CommandResult } from "../../sdk/command.ts";
import { messageOf } from "../../sdk/errors.ts";
import { trackChanges } from "../changes/index.ts";
import { isModelsOwn } from "../chat/blame.ts";
import { noUsage } from "../chat/meter.ts";
import type { Surroundings } from "../chat/plan.ts";
import type { ChatEvent, TurnResult } from "../chat/types.ts";
import { startConversation } from "../conversation/index.ts";
import { explained, isNearlyFull, makeFolder } from "../disk.ts";
import { removeFolder } from "../folders.ts";
import { shown } from "../places.ts";
import { type Commands, openCommands } from "./commands.ts";
import { ignoredAmong } from "./ignored.ts";
import type { BatchPlan } from "./plan.ts";
import type { Task } from "./tasks.ts";
import type { CommandOutcome, SampleResult, SampleStatus } from "./types.ts";
import type { Workspaces } from "./workspaces.ts";

export interface SampleContext {
  plan: Omit<BatchPlan, "tasks" | "out" | "samples" | "concurrency" | "stateFolder" | "hidden" | "hiddenIn">;
  workspaces: Workspaces;
  signal: AbortSignal;
  onEvent(event: ChatEvent): void;
}

const succeeded = ({ status, stopped }: CommandOutcome) => status === 0 && !stopped;

const merged = (command: string) => `exec 2>&1; ${command}`;
const outcomeOf = ({ status, stopped, stdout, stderr }: CommandResult): CommandOutcome => ({
  status,
  stopped,
  output: stdout + stderr,
});

/** When it settles, the run is sealed, and the agent's every sandbox is gone. */
async function converse(prompt: string, around: Surroundings, { plan, signal, onEvent }: SampleContext) {
  signal.throwIfAborted();
  let waitingSince: number | undefined = 0;
  function listen(event: ChatEvent): void {
    if (["text", "reasoning", "assistant", "tool_call"].includes(event.type)) waitingSince = undefined;
    if (event.type === "tool_result") waitingSince = Date.now();
    if (event.type === "retry") waitingSince = 0;
    onEvent(event);
  }
  const { conversation } = await startConversation(
    { ...plan.agentOptions, onEvent: listen },
    { around, sharesMemory: plan.shareMemory },
  );
  const timeout = AbortSignal.timeout(plan.timeoutMs);
  let turn: TurnResult;
  try {
    turn = await conversation.send(prompt, { signal: AbortSignal.any([signal, timeout]) });
  } finally {
    await conversation.close();
  }
  // A request that was cut off is settled only as the run ends.
  const { ok: _, ...result } = { ...turn, usage: conversation.status().usage };
  if (turn.stop !== "cancelled" || signal.aborted || !timeout.aborted) return result;
  const limit = `limit of ${plan.timeoutMs / 1000} s`;
  // Time that ran out on a silent or failing server says nothing of the agent.
  return waitingSince === undefined || Date.now() - waitingSince < plan.timeoutMs / 2
    ? { ...result, stop: "timeout" as const, error: `it reached its ${limit}` }
    : { ...result, stop: "failed" as const, error: `the model's server gave no reply within the ${limit}` };
}

/** Never throws: an agent that spoils its patch must still face the check. */
async function patchOf(changes: ReturnType<typeof trackChanges>, copy: string, commands: Commands) {
  let patchError: string | undefined;
  try {
    const ignored = await ignoredAmong(changes.paths(), copy, commands).catch((error) => {
      patchError = `ignored files could not be left out: ${messageOf(error)}`;
      return undefined;
    });
    return { ...changes.diff(ignored), patchError };
  } catch (error) {
    return { patchError: messageOf(error) };
  }
}

/** Fills `result` in as it goes, so that a throw loses nothing that is known. */
async function work(task: Task, copy: string, result: SampleResult, context: SampleContext) {
  const { plan, signal } = context;
  const around = plan.surroundings(copy, task.source);
  await using commands = openCommands(around, plan.agentOptions, signal);
  using afterwards = new DisposableStack();
  afterwards.defer(() => {
    result.commandsOut = commands.out();
  });

  if (task.setup !== undefined) {
    result.setup = outcomeOf(await commands.run("setup", merged(task.setup), plan.setupTimeoutMs));
    const { status, stopped } = result.setup;
    if (!succeeded(result.setup))
      throw new Error(`setup ${stopped ? `passed its ${stopped} limit` : `ended with status ${status}`}`);
  }

  using changes = trackChanges(copy, around.stateFolder);
  Object.assign(result, await changes.around(() => converse(task.prompt, around, context), signal));
  Object.assign(result, await patchOf(changes, copy, commands));
  signal.throwIfAborted();
  if (result.stop === "failed" && !isModelsOwn(result)) return "error";

  if (task.check === undefined) return result.stop === "answered" ? "answered" : "unfinished";
  result.check = outcomeOf(await commands.run("check", merged(task.check), plan.checkTimeoutMs));
  return succeeded(result.check) ? "passed" : "failed";
}

export const blankResult = (
  { id, digest }: Task,
  sample: number,
  agent: BatchPlan["agent"],
): SampleResult => ({
  ...{ v: 1, id, sample, status: "error", answer: "", patch: "", omitted: [] },
  ...{ usage: noUsage, seconds: 0, ...agent, taskDigest: digest },
});

/** Never throws: whatever goes wrong is the result's `error`. */
export async function runSample(task: Task, sample: number, context: SampleContext): Promise<SampleResult> {
  const { plan, workspaces, signal } = context;
  const { onWarning } = plan.agentOptions;
  const began = performance.now();
  const copy = plan.copyOf(task, sample);
  const result = blankResult(task, sample, plan.agent);
  let status: SampleStatus;
  try {
    await removeFolder(copy);
    makeFolder(dirname(copy));
    result.commit = await workspaces.copy(task.source, copy, signal);
    if (plan.keep) result.copy = copy;
    status = await work(task, copy, result, context);
    // A verdict is kept for good, and a write that the disk refused says nothing of the agent.
    if ((status === "failed" || status === "unfinished") && isNearlyFull(copy))
      throw new Error(`the disk is full at ${shown(dirname(copy))}, which may be why the sample failed`);
  } catch (error) {
    status = signal.aborted ? "interrupted" : "error";
    result.error = signal.aborted ? "the batch was stopped" : messageOf(explained(error));
  }
  if (!result.copy)
    await removeFolder(copy).catch((error) => onWarning?.(`${shown(copy)} remains: ${messageOf(error)}`));
  return { ...result, status, seconds: Math.round(performance.now() - began) / 1000 };
}
