import { readFileSync } from "node:fs";
import { filled } from "../sdk/filled.ts";
import { inPackage } from "./places.ts";

/** Gives a reader of `runtime/FOLDER/prompts/NAME.md`, which fills each `{{key}}`. */
export const promptsOf =
  (folder: string) =>
  (name: string, values: Record<string, string> = {}): string =>
    filled(readFileSync(inPackage(`runtime/${folder}/prompts/${name}.md`), "utf8"), values);
