import { findRuns } from "../../review/runs.ts";
import { listSecrets } from "../../review/secrets/list.ts";
import { createMasker } from "../../runtime/secrets/mask.ts";
import { counted, print, printJson } from "../text.ts";
import { damageList } from "./output.ts";
import { createTable } from "./tables.ts";

export async function secretsCommand(
  dir: string,
  flags: { json?: boolean; check?: boolean },
): Promise<number> {
  const runs = findRuns(dir);
  const mask = await createMasker();
  const damage = damageList(mask);
  const findings = await listSecrets(runs, mask, damage.optionsFor);
  const left = await damage.tell();
  const ok = left.length === 0 && !(flags.check && findings.length > 0);

  if (flags.json) printJson({ ok, findings, damage: left });
  else if (findings.length === 0) print("No secret of a known kind was found.");
  else {
    const rows = findings.map(({ file, line, id, field, rule, secret }) => {
      return [`#${secret}`, rule, line ? `${file}:${line}` : file, id, field];
    });
    const distinct = new Set(findings.map(({ secret }) => secret)).size;
    print(
      createTable(["SECRET", "KIND", "WHERE", "CALL", "FIELD"])(rows),
      `${counted(distinct, "secret")} in ${counted(findings.length, "place")}. The files hold them unmasked.`,
    );
  }
  return ok ? 0 : 1;
}
