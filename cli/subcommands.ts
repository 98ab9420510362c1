import type { Command } from "commander";

/** Otherwise a misspelt subcommand goes to the default one, which says only that it takes no arguments. */
export const refusingUnknown = (command: Command): Command =>
  command.hook("preSubcommand", ({ args: [word], commands }) => {
    const names = commands.map((one) => one.name());
    if (word !== undefined && !word.startsWith("-") && !names.includes(word))
      command.error(`error: unknown command '${word}'. The choices are ${names.join(", ")}.`);
  });
