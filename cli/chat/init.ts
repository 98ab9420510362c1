/** Chooses a model, checks its server, and writes it into the settings. */
import { resolve } from "node:path";
import { autocomplete, isCancel, text } from "@clack/prompts";
import { Refused, SetupError } from "../../runtime/errors.ts";
import { shown, stateFolderOf } from "../../runtime/places.ts";
import { projectFolder } from "../../runtime/settings/load.ts";
import { checkedEndpoint, usualModel } from "../../runtime/settings/models.ts";
import { listModels, tryModel } from "../../runtime/settings/probe.ts";
import { openSettings } from "../../runtime/settings/write.ts";
import type { Endpoint } from "../../services/model/interface.ts";
import { inert, print, printJson, say } from "../text.ts";

type InitFlags = Partial<Endpoint> & { project?: string; model?: string; stateDir?: string; json?: boolean };

const output = process.stderr;

async function answerTo(ask: () => Promise<string | symbol>, otherwise: string): Promise<string> {
  if (!process.stdin.isTTY) throw new SetupError(otherwise);
  const answer = await ask();
  if (isCancel(answer) || typeof answer !== "string") throw new Refused("nothing was written.");
  return answer.trim();
}

function askForServer(): Promise<string> {
  const usual = "http://127.0.0.1:8080/v1";
  return answerTo(
    () => text({ message: "Where is the model's server?", placeholder: usual, defaultValue: usual, output }),
    `name the model's server, as in: nucleus init --base-url ${usual}`,
  );
}

function askForModel(names: string[], fault = "the server lists no model"): Promise<string> {
  const [only, other] = names;
  if (only === undefined) throw new Refused(`${fault}. To write the settings anyway, name one with --model.`);
  if (other === undefined) return Promise.resolve(only);
  const options = names.map((value) => ({ value, label: inert(value) }));
  return answerTo(
    () => autocomplete({ message: "Which model?", options, maxItems: 10, output }),
    `choose a model with --model. The server has ${names.slice(0, 20).join(", ")}${names.length > 20 ? " and more" : ""}.`,
  );
}

export async function initCommand(flags: InitFlags): Promise<number> {
  const stateFolder = stateFolderOf(flags);
  const project = flags.project === undefined ? undefined : projectFolder(flags.project);
  const { file, trusted, settings, hasModels, setModel } = openSettings(stateFolder, project);
  const known = new Map(Object.entries(settings.models ?? {}));
  const usual = usualModel(settings);
  const baseUrl =
    flags.baseUrl ??
    (known.get(flags.model ?? "") ?? known.get(usual ?? ""))?.baseUrl ??
    (await askForServer());
  const named = flags.model ?? (flags.baseUrl === undefined ? usual : undefined);

  const { api, keyEnv, keyFile, contextWindow } = flags;
  const key = keyEnv || keyFile ? { keyEnv, keyFile: keyFile && resolve(keyFile) } : {};
  /** What the file says of this model at this server stays. Another model there lends it only the way in. */
  function endpointOf(id = ""): Endpoint {
    const sibling = [...known.values()].find((other) => other.baseUrl === baseUrl);
    const own = known.get(id)?.baseUrl === baseUrl ? known.get(id) : undefined;
    const base = own ?? { api: sibling?.api, keyEnv: sibling?.keyEnv, keyFile: sibling?.keyFile };
    return checkedEndpoint({
      ...base,
      baseUrl,
      ...key,
      ...(api && { api }),
      ...(contextWindow && { contextWindow }),
    });
  }

  const first = endpointOf(named);
  say(`asking ${baseUrl} for its models`);
  const { value: { models = [] } = {}, error: listFault } = await listModels(stateFolder, first);
  const model =
    named ??
    (await askForModel(
      models.map(({ name }) => name),
      listFault,
    ));
  const endpoint = endpointOf(model);
  const listed =
    models.find(({ name }) => name === (endpoint.name ?? model)) ??
    (models.length === 1 ? models[0] : undefined);
  if (Number(listed?.contextWindow) >= 1024) endpoint.contextWindow ??= listed?.contextWindow;

  say(`asking ${model} for a short reply`);
  const error = await tryModel(stateFolder, model, endpoint);
  // A server may be not up yet. But a mistake must not take the place of what works.
  const written = error === undefined || !hasModels;
  if (written) setModel(model, endpoint);

  if (flags.json) printJson({ ok: error === undefined, error, file, written, trusted, model, endpoint });
  else if (written) print(inert(`Wrote ${model} at ${baseUrl} into ${shown(file)}.`));
  if (error !== undefined) {
    say(`${error}.${written ? "" : ` ${shown(file)} is unchanged.`}`);
    return 1;
  }
  if (!endpoint.contextWindow)
    say("the server does not state the model's window. Set it with --context-window.");
  if (!flags.json) print(`The model answers. Next: ${trusted ? "" : "nucleus trust, and then "}nucleus chat`);
  return 0;
}
