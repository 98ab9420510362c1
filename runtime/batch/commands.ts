/**
 * The batch's own commands in a copy: confined, and on a record. They have a run apart from the agent's,
 * so that the agent's grants are planned after `setup`, and nothing of its run is alive during `check`.
 */
import { readOps } from "../../agents/loop/interface.ts";
import type { CommandResult } from "../../sdk/command.ts";
import { type Attended, startAttended } from "../attended.ts";
import { frontOnly } from "../chat/front.ts";
import { planChat, type Surroundings } from "../chat/plan.ts";
import type { AgentOptions } from "../chat/types.ts";

const access = {
  setup: { from: frontOnly.setup },
  check: { from: frontOnly.check },
  ignored: { from: frontOnly.check, ops: readOps },
};

export type Commands = ReturnType<typeof openCommands>;

/** The run starts with the first command. It is planned now, so that nothing an agent leaves can upset that. */
export function openCommands(around: Surroundings, options: AgentOptions, signal: AbortSignal) {
  const plan = planChat(around, options, { keep: ["checks"] });
  let attended: Attended | undefined;
  return {
    out: () => attended && plan.config.out,
    async run(name: keyof typeof access, command: string, timeMs: number, stdin?: string) {
      signal.throwIfAborted();
      attended ??= await startAttended(plan, around.stateFolder, {}, options.onWarning);
      const args = { command, stdin, cwd: around.project, limits: { timeMs } };
      const call = attended.context
        .handle(frontOnly.shell)
        .call<CommandResult>("run", name, args, { lend: { copy: access[name] }, signal });
      return Promise.race([call, attended.lost]);
    },
    [Symbol.asyncDispose]: async () => attended?.close(),
  };
}
