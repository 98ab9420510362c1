/** Where the records of some runs hold secrets. */
import { join } from "node:path";
import { sealName } from "../../kernel/audit/seal.ts";
import { shown } from "../../runtime/places.ts";
import type { Finding, Mask } from "../../runtime/secrets/mask.ts";
import { openTimeline, type ReadOptions } from "../log/timeline.ts";

interface SecretFinding {
  file: string;
  line?: number;
  id?: string;
  field: string;
  rule: string;
  /** The same number for the same secret. */
  secret: number;
}

export async function listSecrets(
  runs: string[],
  mask: Mask,
  optionsFor: (folder: string) => ReadOptions,
): Promise<SecretFinding[]> {
  const numbers = new Map<string, number>();
  const findings: SecretFinding[] = [];

  function note(place: Pick<SecretFinding, "file" | "line" | "id">, { path, rule, secret }: Finding): void {
    if (!numbers.has(secret)) numbers.set(secret, numbers.size + 1);
    findings.push({ ...place, field: path.join("."), rule, secret: numbers.get(secret) ?? 0 });
  }

  for (const folder of runs) {
    const timeline = openTimeline(folder, optionsFor(folder));
    await mask(timeline.seal, (finding) => note({ file: shown(join(folder, sealName)) }, finding));
    for (const batch of timeline.batches()) {
      const records = batch.map(({ record }) => record);
      await mask(records, ({ path: [index, ...path], ...found }) => {
        const { file = "", line, record } = batch[Number(index)] ?? {};
        const id = record && "id" in record ? record.id : undefined;
        note({ file: shown(join(folder, file)), line, id }, { ...found, path });
      });
    }
  }
  return mask(findings);
}
