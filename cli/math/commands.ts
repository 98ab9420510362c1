import type { Command } from "commander";
import { exiting, json, stateDir } from "../flags.ts";
import { printConfig, settings, settingsFolder } from "../model-flags.ts";

export function addMathCommand(program: Command): void {
  program
    .command("math")
    .description("compute with an exact or numerical tool, and check a claim")
    .argument("[tool]", "the tool. Without one, they are listed")
    .argument("[arguments]", "a JSON object, or - for standard input. Without it, the tool is described")
    .option(...settingsFolder)
    .option(...settings)
    .option(...printConfig)
    .option(...json)
    .option(...stateDir)
    .action(exiting(async (tool, args, flags) => (await import("./main.ts")).mathCommand(tool, args, flags)));
}
