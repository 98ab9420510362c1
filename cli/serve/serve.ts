import { fstatSync, statSync } from "node:fs";
import { shown } from "../../runtime/places.ts";
import { type ServeOptions, startServer } from "../../server/start.ts";
import { onEndingSignals } from "../signals.ts";
import { inert, print } from "../text.ts";

/** A token must not go to systemd's journal, and is of no use in /dev/null. */
function canShowToken(): boolean {
  const [output, nowhere] = [fstatSync(1, { bigint: true }), statSync("/dev/null", { bigint: true })];
  const isDiscarded = output.isCharacterDevice() && output.rdev === nowhere.rdev;
  return !isDiscarded && process.env.JOURNAL_STREAM !== `${output.dev}:${output.ino}`;
}

const noModels = "none, so no agent can run. Run nucleus init or pass --base-url, and start again";

function greeting(url: string, root: string, models: string[], token?: string): string[] {
  const lines = [
    "Nucleus is serving.",
    `  Console  ${url}/`,
    `  API      ${url}/docs`,
    `  State    ${inert(shown(root))}`,
    `  Models   ${inert(models.join(", ")) || noModels}`,
  ];
  if (token === undefined) return lines;
  return [
    ...[...lines, "", "This is the operator's token. It is shown only this once:", "", `  ${token}`, ""],
    "Make a token for each person with: nucleus token create --person NAME --role member",
    "Let one into a project with:       nucleus token change ID --project NAME",
  ];
}

export async function serveCommand(flags: ServeOptions & { json?: boolean }): Promise<number> {
  const stop = Promise.withResolvers<NodeJS.Signals>();
  let onSignal: (signal: NodeJS.Signals) => void = stop.resolve;
  onEndingSignals((signal) => onSignal(signal));
  const { url, root, models, tokens, log, close } = await startServer(flags);

  let token: string | undefined;
  if (!tokens.list().some(({ role }) => role === "operator")) {
    if (canShowToken())
      token = tokens.create({ person: "operator", role: "operator", projects: ["*"] }).secret;
    else log.warn("there is no operator yet. Run: nucleus token create --person NAME --role operator");
  }
  print(...(flags.json ? [JSON.stringify({ url, token })] : greeting(url, root, models, token)));

  const signal = await stop.promise;
  onSignal = () => {
    log.warn("stopping at once. The next start marks the runs that were live as interrupted.");
    process.exit(1);
  };
  log.info({ signal }, "stopping once the live runs are sealed. A second signal stops at once.");
  await close();
  log.info("stopped");
  return 0;
}
