import type { Command } from "commander";
import { exiting, json, stateDir } from "../flags.ts";

export function addMathCommand(program: Command): void {
  program
    .command("math")
    .description("compute with an exact or numerical tool, and check a claim")
    .argument("[tool]", "the tool. Without one, they are listed")
    .argument("[arguments]", "a JSON object, or - for standard input. Without it, the tool is described")
    .option("--project <dir>", "the folder whose settings apply (default: the working folder)")
    .option("--settings <file>", "one more settings file")
    .option("--print-config", "print the composition, and compute nothing")
    .option(...json)
    .option(...stateDir)
    .action(exiting(async (tool, args, flags) => (await import("./main.ts")).mathCommand(tool, args, flags)));
}
