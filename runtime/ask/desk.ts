/** `calculate`: a reasoning agent's way to the tools. It holds no handle on any of them, so no call skips its review. */
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import type { Switchboard } from "../chat/switchboard.ts";
import { type Desk, serveTools, teamTool } from "../team/tools.ts";
import type { Calls } from "./calls.ts";

export function serveCalculate(switchboard: Switchboard, calls: Calls): Promise<Desk> {
  const calculate = teamTool({
    description: "Calls one of the exact tools that the system prompt lists. The call is reviewed first.",
    input: z.strictObject({
      purpose: z.string().max(2000).describe("What it is to compute or decide."),
      tool: z.enum(calls.names),
      arguments: z.record(z.string(), z.unknown()),
    }),
    async run({ purpose, ...call }) {
      const tried = await calls.make(call, { purpose });
      if ("refusal" in tried) throw new NucleusError("invalid", tried.refusal);
      // Even an id would tell one solver something of the other.
      const { kind, verdict, value, note, error } = tried.evidence;
      return error ?? JSON.stringify({ kind, verdict, value, note });
    },
  });
  return serveTools(switchboard, "tools", { calculate }, (caller) => caller);
}
