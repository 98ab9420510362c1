/** `nucleus new tool`. */

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { errnoOf, messageOf } from "../../sdk/errors.ts";
import { nameSchema } from "../../sdk/grants.ts";
import { makeFolder } from "../disk.ts";
import { SetupError } from "../errors.ts";
import { inPackage, shown } from "../places.ts";
import { requireToolName } from "./load.ts";

/** Gives the module's path and the test's. It overwrites nothing. */
export function writeTool(name: string, folder: string): { module: string; test: string } {
  const fault = nameSchema.safeParse(name).error?.issues[0];
  if (fault) throw new SetupError(`"${name}" cannot be a tool's name: ${fault.message}.`);
  requireToolName(name);
  const paths = { module: resolve(folder, `${name}.ts`), test: resolve(folder, `${name}.test.json`) };
  const taken = Object.values(paths).find(existsSync);
  if (taken) throw new SetupError(`${shown(taken)} already exists. Choose another name, or another folder.`);
  const filled = (template: string) =>
    readFileSync(inPackage(join("templates", template)), "utf8").replaceAll("NAME", name);
  const key = /^[A-Za-z]\w*$/.test(name) ? name : `"${name}"`;
  try {
    makeFolder(folder);
    writeFileSync(paths.module, filled("tool.ts").replace(`    ${name}: {`, `    ${key}: {`), { flag: "wx" });
    writeFileSync(paths.test, filled("tool.test.jsonc"), { flag: "wx" });
  } catch (error) {
    throw errnoOf(error)
      ? new SetupError(`${shown(resolve(folder))} cannot take the tool: ${messageOf(error)}`)
      : error;
  }
  return paths;
}
