import { existsSync } from "node:fs";
import { confirm } from "@clack/prompts";
import { readText } from "../../runtime/config/document.ts";
import { isWritten } from "../../runtime/config/misnamed.ts";
import { SetupError } from "../../runtime/errors.ts";
import { shown, stateFolderOf } from "../../runtime/places.ts";
import { projectSettingsFile } from "../../runtime/settings/file.ts";
import { loadSettings, projectFolder } from "../../runtime/settings/load.ts";
import { isTrusted, offerTrust, withdrawTrust } from "../../runtime/settings/trust.ts";
import { bundleTools } from "../../runtime/tools/load.ts";
import { distrustCode, trustCode } from "../../runtime/tools/trust.ts";
import { counted, inert, inertJson, print, say } from "../text.ts";

interface Flags {
  project?: string;
  stateDir?: string;
  settings?: string;
  revoke?: boolean;
}

type Place = { project: string; stateFolder: string };

async function agrees(message: string): Promise<boolean> {
  if (!process.stdin.isTTY || (await confirm({ message, initialValue: false })) === true) return true;
  say("it is not trusted.");
  return false;
}

async function trustSettings({ project, stateFolder }: Place): Promise<boolean> {
  const path = projectSettingsFile(project);
  const [file, text] = [inert(shown(path)), readText(path)];
  const { settings, digest, accept } = offerTrust(stateFolder, project, text);
  if (!isTrusted(stateFolder, project, text)) {
    // What it means, since its text could hide that behind comments and escapes.
    print(`${file} says:`, inertJson(settings, 2));
    if (
      !(await agrees(
        "Trust it? It can grant files, and send your code and keys to the servers that it names.",
      ))
    )
      return false;
    accept();
  }
  print(`${file} is trusted until it changes (SHA-256 ${digest}).`);
  return true;
}

const mostShown = 12;

/** A package stands for its files. */
function sourcesOf(files: string[]): string[] {
  const sources = [
    ...new Set(files.map((file) => /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? file)),
  ];
  const own = sources.sort(
    (a, b) => Number(a.includes("/node_modules/")) - Number(b.includes("/node_modules/")),
  );
  const rest = own.length > mostShown ? [`and ${own.length - mostShown} more`] : [];
  return [...own.slice(0, mostShown).map(shown), ...rest].map((line) => `  ${inert(line)}`);
}

export async function trustCommand(flags: Flags) {
  const place = { project: projectFolder(flags.project), stateFolder: stateFolderOf(flags) };
  const { project, stateFolder } = place;
  const file = projectSettingsFile(project);
  if (flags.revoke) {
    withdrawTrust(stateFolder, project);
    distrustCode(place);
    print(`${inert(shown(file))} is not trusted, nor is any tool's code in the project.`);
    return 0;
  }
  if (isWritten(file) && !(await trustSettings(place))) return 1;

  const { settings } = loadSettings(project, stateFolder, flags.settings, () => {});
  const tools = (await bundleTools({ ...place, settings })).filter(({ exposed }) => exposed.length > 0);
  if (tools.length === 0 && existsSync(file)) return 0;
  if (tools.length === 0)
    throw new SetupError(
      `there is nothing to trust: no ${shown(file)}, and no tool whose code lies in the project.`,
    );
  for (const { name, exposed } of tools)
    print(`The tool ${name} has code where agents may write:`, ...sourcesOf(exposed));
  if (!(await agrees("Trust that code as it is now? It gets the tool's keys, hosts and folders."))) return 1;
  trustCode(
    place,
    tools.map(({ digest }) => digest),
  );
  print(`The code of ${counted(tools.length, "tool")} is trusted until it changes.`);
  return 0;
}
