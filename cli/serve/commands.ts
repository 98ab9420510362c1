import { createRequire } from "node:module";
import { type Command, InvalidArgumentError, Option } from "commander";
import { SetupError } from "../../runtime/errors.ts";
import type { Role } from "../../runtime/hosting/shapes.ts";
import { inPackage } from "../../runtime/places.ts";
import { atLeast, between, collect, exiting, json, stateDir } from "../flags.ts";
import type * as bundle from "./main.ts";

/** These commands have a bundle of their own, so that no other command reads the server's code. */
const hosted = <Args extends unknown[]>(
  pick: (commands: typeof bundle) => (...args: Args) => Promise<number>,
) =>
  exiting(async (...args: Args) => {
    const commands: typeof bundle = createRequire(import.meta.url)(inPackage("dist/server.cjs"));
    return pick(commands)(...args).catch((error) => {
      throw error instanceof commands.SetupError ? new SetupError(error.message) : error;
    });
  });

/** Node would take an empty one for every address. */
function address(text: string): string {
  const bare = text.replace(/^\[(.*)\]$/, "$1");
  if (/^[\w.:%-]+$/.test(bare) && !/^[^:]*:\d*$/.test(bare)) return bare;
  throw new InvalidArgumentError("It must be a name or an IP address, with no scheme or port.");
}

const roles: Record<Role, string> = {
  operator: "sets policy",
  member: "runs work",
  reviewer: "reads sealed records",
  monitor: "reads /metrics",
};

const days = between(1, 3650);

function addTokenCommands(token: Command): void {
  const eachRole = Object.entries(roles).map(([role, does]) => `${role} ${does}`);
  token
    .command("create")
    .description("make a token for a person, and print it once")
    .requiredOption("--person <name>", "whom the records will name")
    .addOption(new Option("--role <role>", eachRole.join(", ")).choices(Object.keys(roles)).default("member"))
    .option("--project <name>", "a project that it reaches, or '*' for all (repeatable)", collect)
    .option(
      "--budget <tokens>",
      "the most model tokens that its runs may ever spend (default: no limit)",
      atLeast(0),
    )
    .option("--days <days>", "it expires after so many (default: never)", days)
    .option(...json)
    .option(...stateDir)
    .action(hosted(({ createTokenCommand }) => createTokenCommand));
  token
    .command("change")
    .description("let a token into a project, or give it another budget or expiry")
    .argument("<id>", "its id, or the token itself")
    .option("--project <name>", "a further project that it reaches, or '*' for all (repeatable)", collect)
    .option("--budget <tokens>", "its new budget, which includes what it has spent", atLeast(0))
    .option("--days <days>", "it expires after so many from now", days)
    .option(...json)
    .option(...stateDir)
    .action(hosted(({ changeTokenCommand }) => changeTokenCommand));
  token
    .command("list")
    .description("list the tokens, and what each has spent or reserved")
    .option(...json)
    .option(...stateDir)
    .action(hosted(({ listTokensCommand }) => listTokensCommand));
  token
    .command("revoke")
    .description("end a token at once, and its open streams")
    .argument("<id>", "its id, or the token itself")
    .option(...json)
    .option(...stateDir)
    .action(hosted(({ revokeTokenCommand }) => revokeTokenCommand));
}

export function addServeCommands(program: Command): void {
  program
    .command("serve")
    .description("host the API and the console")
    .option("--host <address>", "the address to listen on", address, "127.0.0.1")
    .option("--port <number>", "the port, or 0 for a free one", between(0, 65535), 3921)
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
  program
    .command("backup")
    .description("copy a server's state to one file, also while it runs")
    .argument("<file>", "a new file, which will hold the signing key")
    .option(...json)
    .option(...stateDir)
    .action(hosted(({ backupCommand }) => backupCommand));
  program
    .command("restore")
    .description("make a new or empty state folder from a backup")
    .argument("<file>", "what nucleus backup wrote")
    .option(...json)
    .option(...stateDir)
    .action(hosted(({ restoreCommand }) => restoreCommand));
  addTokenCommands(
    program.command("token").description("make, list, change and revoke the tokens of a server"),
  );
}
