/** The `conversation` program: the front's own place in a run, as the parent of the main agent. */
import * as z from "zod";
import { briefSchema, endingSchema, grantsFor, type Places, programs } from "../../agents/loop/interface.ts";
import { NucleusError } from "../../sdk/errors.ts";
import type { Handle, ProgramContext } from "../../sdk/types.ts";

export const frontName = "chat";

/** Grants that stay with the front. `host`, `git`, `web` and `named` are what a person's `/grant` is cut from. */
export const frontOnly = {
  kernel: "front-kernel",
  serve: "front-serve",
  detach: "front-detach",
  preview: "front-preview",
  host: "front-host",
  git: "front-git",
  web: "front-web",
  named: "front-named",
  shell: "front-shell",
  setup: "front-setup",
  check: "front-check",
} as const;

const frontArgs = z.strictObject({
  conversation: z.string().optional(),
  /** The run that this one goes on from. */
  resumes: z.string().optional(),
  person: z.string().optional(),
  prompt: z.string().optional(),
  brief: briefSchema,
});

export type FrontArgs = z.infer<typeof frontArgs>;

/** Without the root of `memory`, which covers both memories: `offerMemory` gives the parts that may be handed on. */
export const forAgent = ({ handles }: ProgramContext): Handle[] =>
  Object.values(handles).filter(({ name, service }) => !name.startsWith("front-") && service !== "memory");

/** Under `nucleus run` nobody is there to converse, so it runs one task and keeps no history. */
export async function unattended(context: ProgramContext): Promise<unknown> {
  if (!Object(context.args).brief)
    throw new NucleusError(
      "invalid",
      "this composition is for reading. Only the command that printed it can run it",
    );
  const { brief, prompt } = frontArgs.parse(context.args);
  if (prompt === undefined) throw new NucleusError("invalid", 'it needs a "prompt" in its args');
  const grants = grantsFor(brief, forAgent(context), context.settings as Places);
  const agent = await context.spawn(programs.agent, { args: { ...brief, prompt }, grants });
  const ending = endingSchema.parse(await agent.wait());
  if (ending.stop !== "answered") throw new NucleusError("failed", ending.error ?? ending.stop);
  return ending;
}
