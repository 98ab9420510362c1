import * as z from "zod";
import type { BuiltinService } from "../../sdk/builtin.ts";
import { argumentSchema, commandFields } from "../../sdk/command.ts";
import { delaySchema } from "../../sdk/grants.ts";

/** By its path, so that a caller's own PATH cannot lose it. */
export const bashPath = "/bin/bash";

export const shellLimits = {
  /** Commands, shells and jobs of one process tree. */
  running: 32,
  /** Ended jobs of one process tree that can still be asked about. */
  remembered: 64,
  timeMs: 120_000,
} as const;

const nothing = z.strictObject({});
const line = z.strictObject({ command: argumentSchema, stdin: z.string().optional(), ...commandFields });
const timeMs = delaySchema.min(1).optional();

const ops = {
  run: {
    description:
      "Runs a command line in bash, with only the files and hosts of the handles lent, and gives its status and output.",
    input: line,
    wholeArgs: true,
  },
  open: {
    description:
      "Opens a shell of the target name, which keeps its folder and variables for as long as this call lasts.",
    input: z.strictObject(commandFields),
    wholeArgs: true,
  },
  send: {
    description: "Runs a command line in the caller's open shell of the target name.",
    input: z.strictObject({ command: argumentSchema, timeMs }),
    wholeArgs: true,
  },
  start: {
    description:
      "Starts a background job of the target name. This call lasts as long as the job, and can be detached.",
    input: line,
    wholeArgs: true,
  },
  list: { description: "Lists the caller's jobs and shells.", readOnly: true, input: nothing },
  output: { description: "Gives the state and output of the target job.", readOnly: true, input: nothing },
  wait: {
    description: "Waits for the target job to end, or for timeMs, and gives its state and output.",
    readOnly: true,
    input: z.strictObject({ timeMs }),
  },
  stop: { description: "Ends the target job or shell.", input: nothing },
};

export type CommandLine = z.infer<typeof line>;

export const shell = {
  targets: "name",
  ops,
  options: {},
  kernelGrant: { ops: ["exec"], scope: [bashPath] },
} as const satisfies BuiltinService;
