/** From a task and options to what a quorum will run. It starts nothing, and makes nothing. */
import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import * as z from "zod";
import { argumentSchema } from "../../sdk/command.ts";
import { files } from "../../services/files/interface.ts";
import { bashPath } from "../../services/shell/interface.ts";
import { everyFileOp } from "../chat/file-grants.ts";
import { chatOptionFields, requireOptions } from "../chat/options.ts";
import { surroundingsOf } from "../chat/plan.ts";
import { SetupError } from "../errors.ts";
import { contains, realPath, shown } from "../places.ts";
import { asked, askedOfShell } from "../settings/ask.ts";
import { planTeam } from "../team/host.ts";
import { detectTestCommands, type TestCommand } from "./test-command.ts";
import { presets, type QuorumOptions, quorumDefaults } from "./types.ts";

/** The front's own grants. */
export const own = { exec: "front-exec", copies: "front-copies" } as const;

export const commandSchema = argumentSchema.trim().min(1, "a command cannot be empty").max(8000);
const maxTaskLength = 100_000;

const optionFields = {
  ...z.object(chatOptionFields).omit({
    role: true,
    systemPrompt: true,
    readOnly: true,
    resume: true,
    supervised: true,
    leanProject: true,
  }).shape,
  preset: z.enum(presets),
  checks: z.array(commandSchema),
  testCommand: commandSchema,
  refactor: z.boolean(),
  rounds: z.int().min(0).max(100),
  checkTimeout: z.number().positive().max(86_400),
  signal: z.instanceof(AbortSignal),
} satisfies Record<keyof QuorumOptions, z.ZodType>;

export type QuorumPlan = Awaited<ReturnType<typeof planQuorum>>;

/** Throws a `SetupError` for a bad task, options or settings. */
export async function planQuorum(task: string, options: QuorumOptions) {
  requireOptions(options, optionFields);
  if (!z.string().trim().min(1).max(maxTaskLength).safeParse(task).success)
    throw new SetupError(`the task must say what to change, in at most ${maxTaskLength} characters.`);
  const { preset = quorumDefaults.preset, rounds = quorumDefaults.rounds, testCommand } = options;
  const around = await surroundingsOf(options);
  const { project, stateFolder, settings } = around;

  const scratch = join(realPath(tmpdir()), `nucleus-quorum-${randomUUID()}`);
  const grants = {
    [own.exec]: {
      service: "kernel",
      ops: ["exec"],
      scope: [bashPath],
      ask: askedOfShell(settings.ask?.shell).includes("run") ? ["exec"] : [],
    },
    [own.copies]: {
      service: "host",
      ops: everyFileOp,
      scope: [scratch.slice(1)],
      ask: asked(files, settings.ask?.files),
    },
  };
  const team = planTeam(around, { ...options, onEvent: undefined }, { name: "quorum", grants });
  const toolchains = (settings.toolchains ?? []).map(realPath);
  const holder = [project, stateFolder, ...toolchains].find((folder) => contains(folder, scratch));
  if (holder)
    throw new SetupError(
      `the copies of the project cannot be made in ${shown(holder)}. Set TMPDIR to another folder.`,
    );
  // A check is a model's command, so it would be a way around the setting.
  if (!team.brief.tools.includes("exec"))
    throw new SetupError('Quorum verifies by running commands, and "tools" in the settings turns exec off.');
  if (preset === "ptc" && !team.brief.tools.includes("run_code"))
    throw new SetupError(
      "the preset ptc needs run_code, which the settings turn off. Choose another preset.",
    );

  const tests: TestCommand[] = testCommand ? [{ command: testCommand.trim() }] : detectTestCommands(project);
  return {
    ...{ team, project, scratch, toolchains, preset, rounds, tests },
    task: task.trim(),
    checks: (options.checks ?? []).map((command) => command.trim()),
    refactor: options.refactor ?? false,
    timeMs: Math.ceil((options.checkTimeout ?? quorumDefaults.checkTimeout) * 1000),
    folder: join(stateFolder, "quorum", basename(team.config.out)),
  };
}
