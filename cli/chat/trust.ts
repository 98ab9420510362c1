import { confirm } from "@clack/prompts";
import { stateFolderOf } from "../../runtime/chat/plan.ts";
import { shown } from "../../runtime/places.ts";
import { projectSettingsFile } from "../../runtime/settings/file.ts";
import { projectFolder } from "../../runtime/settings/load.ts";
import { offerTrust, withdrawTrust } from "../../runtime/settings/trust.ts";
import { inert, inertJson, print, say } from "../text.ts";

export async function trustCommand(flags: { project?: string; stateDir?: string; revoke?: boolean }) {
  const [project, stateFolder] = [projectFolder(flags.project), stateFolderOf(flags)];
  const file = inert(shown(projectSettingsFile(project)));
  if (flags.revoke) {
    withdrawTrust(stateFolder, project);
    print(`${file} is not trusted.`);
    return 0;
  }
  const { settings, digest, accept } = offerTrust(stateFolder, project);
  // What it means, since its text could hide that behind comments and escapes.
  print(`${file} says:`, inertJson(settings, 2));
  const message = "Trust it? It can grant files, and send your code and keys to the servers that it names.";
  if (process.stdin.isTTY && (await confirm({ message, initialValue: false })) !== true) {
    say("nothing has changed.");
    return 1;
  }
  accept();
  print(`${file} is trusted until it changes (SHA-256 ${digest}).`);
  return 0;
}
