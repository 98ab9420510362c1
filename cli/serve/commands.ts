import { createRequire } from "node:module";
import type { Command } from "commander";
import { SetupError } from "../../runtime/errors.ts";
import { inPackage } from "../../runtime/places.ts";
import { exiting, stateDir } from "../flags.ts";
import type * as bundle from "./main.ts";

/** These commands have a bundle of their own, so that no other command reads the server's code. */
export const hosted = <Args extends unknown[]>(
  pick: (commands: typeof bundle) => (...args: Args) => Promise<number>,
) =>
  exiting(async (...args: Args) => {
    const commands: typeof bundle = createRequire(import.meta.url)(inPackage("dist/server.cjs"));
    return pick(commands)(...args).catch((error) => {
      throw error instanceof commands.SetupError ? new SetupError(error.message) : error;
    });
  });

export function addServeCommands(program: Command): void {
  program
    .command("serve")
    .description("host the API and the console")
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--port <number>", "the port, or 0 for a free one", Number, 3921)
    .option(...stateDir)
    .option("--config <file>", "the server's configuration (default: server.json in the state folder)")
    .option("--settings <file>", "models and tools (default: the user's settings)")
    .option("--base-url <url>", "the model server")
    .option("--model <id>", "the usual model")
    .option("--json", "print the address, and at the first start the operator's token, as one line of JSON")
    .option("--doctor", "run the checks of nucleus doctor first, and start only if they pass")
    .hook("preAction", async (serve) => {
      if (serve.opts().doctor) await (await import("../host.ts")).requireFitHost(serve.opts());
    })
    .action(hosted(({ serveCommand }) => serveCommand));
}
