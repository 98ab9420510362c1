/** Joins each `exec` call to the command that it runs. */
import { Buffer } from "node:buffer";
import { inputChunkSchema } from "../sdk/command.ts";
import { failure } from "../sdk/errors.ts";
import type { KernelMessage } from "../sdk/protocol.ts";
import type { RecordBody } from "./audit/records.ts";
import type { Launcher } from "./channel.ts";
import type { Call, CommandPlan } from "./core/state.ts";
import type { createFlights } from "./flights.ts";
import type { Shell } from "./peer.ts";

interface CommandHooks {
  /** Records what was seen on the host, which is no decision of the core's. It may come after the call's result. */
  note(call: Call, body: RecordBody): void;
  onHostFault(reason: string): void;
}

export function createCommands(
  shell: Shell,
  flights: ReturnType<typeof createFlights>,
  launcher: Launcher,
  hooks: CommandHooks,
) {
  const running = new Set<Promise<unknown>>();

  function start(call: Call, plan: CommandPlan): void {
    if (call.phase === "finished") return;
    const { id } = call;
    const command = launcher.runCommand({
      call: id,
      plan,
      onChunk: (data) => flights.fromKernel(call, { t: "chunk", id, data }),
      onMask: (event) => hooks.note(call, { type: "mask", id, ...event }),
      onHostFault: hooks.onHostFault,
    });
    const ended: Promise<unknown> = command.done.then((outcome) => {
      running.delete(ended);
      shell.guarded(() => shell.step({ type: "finish", call, outcome }));
    });
    running.add(ended);

    if (plan.stdin) command.write(Buffer.from(plan.stdin), () => {});
    if (!call.request.input) command.endInput();

    flights.answerInKernel(call, (message: KernelMessage) => {
      if (message.t === "cancel") command.cancel();
      else if (message.t === "ack") command.acknowledge();
      else if (message.t === "end") command.endInput();
      else if (message.t === "chunk") {
        const { data: chunk } = inputChunkSchema.safeParse(message.data);
        if (chunk === undefined) {
          const outcome = failure("invalid", "a command's input is text, or { base64 }");
          return shell.afterRecording(() => shell.step({ type: "finish", call, outcome }));
        }
        const bytes = typeof chunk === "string" ? Buffer.from(chunk) : Buffer.from(chunk.base64, "base64");
        command.write(bytes, () => flights.fromKernel(call, { t: "ack", id }));
      }
    });
  }

  return {
    start,
    /** Settles when every command has ended, and what each left behind has been dealt with. */
    ended: () => Promise.all(running),
  };
}
