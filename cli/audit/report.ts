import { writeReport } from "../../review/report/index.ts";
import { findRun } from "../../review/runs.ts";
import { shown } from "../../runtime/places.ts";
import { createMasker } from "../../runtime/secrets/mask.ts";
import { inert, print, printJson, say } from "../text.ts";
import { damageList } from "./output.ts";
import { type VerifyFlags, verifyOptionsOf } from "./verify.ts";

export async function reportCommand(dir: string, flags: VerifyFlags & { out?: string }): Promise<number> {
  const folder = findRun(dir);
  const mask = await createMasker();
  const damage = damageList(mask);
  const options = { ...verifyOptionsOf(flags), ...damage.optionsFor(folder), out: flags.out };
  const { file, status } = await writeReport(folder, mask, options);
  await damage.tell();

  const ok = status === "intact" || status === "unsealed";
  if (flags.json) printJson({ ok, file, status });
  else print(inert(shown(file)));
  if (status !== "intact") say(`the run is ${status}, and the report says so.`);
  return ok ? 0 : 1;
}
