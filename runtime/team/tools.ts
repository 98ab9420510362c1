/** Tools that the front answers for a team. Each is an op of a served service, so a grant says who may call it. */
import * as z from "zod";
import type { Served, ServedReply } from "../../agents/loop/interface.ts";
import type { CallContext, Handle, OpDefinition } from "../../sdk/types.ts";
import type { Switchboard } from "../chat/switchboard.ts";

export interface TeamTool<Input = unknown> {
  description: string;
  input: z.ZodType<Input>;
  /** Arguments that the model gives as paths, and that arrive as those files' text. */
  files?: string[];
  /** The caller's handles that come with each call, as `call.lent`. */
  lends?: string[];
  /** `from` is the caller's name in the team. Throw a `NucleusError` to refuse. */
  run(input: Input, from: string, call: CallContext): string | ServedReply | Promise<string | ServedReply>;
}

/** Only adds types. */
export const teamTool = <Input>(definition: TeamTool<Input>): TeamTool => definition as TeamTool;

export interface Desk {
  handle: Handle;
  tools: Served[];
}

/** `tools` are by the name that a model calls. The op is that, less the service's name in front. */
export async function serveTools(
  { attended, unused }: Switchboard,
  name: string,
  tools: Record<string, TeamTool>,
  seatOf: (caller: string) => string,
): Promise<Desk> {
  const service = unused(name);
  const ops: Record<string, OpDefinition<unknown>> = {};
  const served = Object.entries(tools).map(
    ([toolName, { description, input, files, lends, run }]): Served => {
      const op = toolName.replace(`${name}_`, "");
      ops[op] = {
        input,
        wholeArgs: true,
        async run(args, call): Promise<ServedReply> {
          const reply = await run(args, seatOf(call.caller), call);
          return typeof reply === "string" ? { text: reply } : reply;
        },
      };
      return {
        name: toolName,
        service,
        op,
        description,
        files,
        lends,
        parameters: z.toJSONSchema(input, { io: "input" }),
      };
    },
  );
  return { handle: await attended.context.serve(service, { targets: "name", ops }), tools: served };
}
