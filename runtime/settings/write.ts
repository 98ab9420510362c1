/** Adds a model to a settings file, and keeps all else in it, comments too. */
import { statSync } from "node:fs";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { applyEdits, type JSONPath, modify } from "jsonc-parser";
import { replaceFile } from "../../sdk/disk.ts";
import { messageOf } from "../../sdk/errors.ts";
import type { Endpoint } from "../../services/model/interface.ts";
import { readText } from "../config/document.ts";
import { isWritten } from "../config/misnamed.ts";
import { makeFolder } from "../disk.ts";
import { Refused, SetupError } from "../errors.ts";
import { contains, inPackage, realPath, shown } from "../places.ts";
import { projectSettingsFile, readSettings, userSettingsFile } from "./file.ts";
import { isTrusted, offerTrust } from "./trust.ts";

const formattingOptions = { insertSpaces: true, tabSize: 2 };

/** The project's file, or without one the user's. Throws if it is not valid as it stands. */
export function openSettings(stateFolder: string, project?: string) {
  const file = project ? projectSettingsFile(project) : userSettingsFile();
  // A link is followed for a file that is kept with other dotfiles, and a repository's could lead anywhere.
  const real = realPath(file);
  if (project && !contains(project, real))
    throw new SetupError(`${shown(file)} leads out of the project through a link. Remove the link.`);
  const current = () => (isWritten(file) ? readText(file) : undefined);
  const before = current();
  const settings = before === undefined ? {} : readSettings(file, project ?? dirname(file), before);
  // Adding a model is no reason to trust the rest of a repository's file.
  const trusted = !project || before === undefined || isTrusted(stateFolder, project, before);

  function setModel(id: string, endpoint: Endpoint): void {
    const schema = pathToFileURL(inPackage("schema/settings.schema.json")).href;
    const fresh = { $schema: project ? undefined : schema, version: 1 };
    const changes: [JSONPath, unknown][] = [
      [["model"], id],
      [["models", id], endpoint],
    ];
    const text = changes.reduce(
      (soFar, [path, value]) => applyEdits(soFar, modify(soFar, path, value, { formattingOptions })),
      before ?? `${JSON.stringify(fresh, null, 2)}\n`,
    );
    let isSaved: boolean;
    try {
      makeFolder(dirname(real));
      const mode = statSync(real, { throwIfNoEntry: false })?.mode;
      isSaved = replaceFile(real, text, { mode, isStillWanted: () => current() === before });
    } catch (error) {
      throw new SetupError(`${shown(file)} cannot be written: ${messageOf(error)}`);
    }
    if (!isSaved)
      throw new Refused(
        `${shown(file)} has changed since it was read, so nothing was written. Run it again.`,
      );
    if (project && trusted) offerTrust(stateFolder, project, text).accept();
  }
  return {
    file,
    trusted,
    settings: trusted ? settings : {},
    hasModels: settings.models !== undefined,
    setModel,
  };
}
