import { createPublicKey } from "node:crypto";
import { resolve } from "node:path";
import { findRuns } from "../../review/runs.ts";
import { requireLog } from "../../review/verify/access-log.ts";
import { describeVerification } from "../../review/verify/describe.ts";
import { type Verification, type VerifyOptions, verifyRun } from "../../review/verify/index.ts";
import { fingerprintOf, ownFingerprint, readPin } from "../../review/verify/keys.ts";
import { defaultStateFolder } from "../../runtime/places.ts";
import { loadSealKey } from "../../runtime/seal-key.ts";
import { createMasker } from "../../runtime/secrets/mask.ts";
import { inert, paint, print, printJson, say } from "../text.ts";
import { clearProgress, progress } from "./output.ts";

export interface VerifyFlags {
  json?: boolean;
  key?: string;
  accessLog?: string[];
  stateDir?: string;
}

export const stateFolderOf = ({ stateDir }: { stateDir?: string }) =>
  resolve(stateDir ?? defaultStateFolder());

export function verifyOptionsOf(flags: VerifyFlags): VerifyOptions {
  for (const file of flags.accessLog ?? []) requireLog(file);
  const pin = flags.key === undefined ? undefined : readPin(flags.key);
  return { pin, own: ownFingerprint(stateFolderOf(flags)), accessLogs: flags.accessLog };
}

function describe(result: Verification): string[] {
  const { folder, status } = result;
  const colour = status === "intact" ? "green" : status === "unsealed" ? "yellow" : "red";
  const details = describeVerification(result).map((detail) => `  ${inert(detail)}`);
  return [`${inert(folder)}: ${paint(colour, status, process.stdout)}`, ...details];
}

export async function verifyCommand(dir: string, flags: VerifyFlags): Promise<number> {
  const folders = findRuns(dir);
  const options = verifyOptionsOf(flags);
  const mask = await createMasker();
  const runs: Verification[] = [];
  for (const folder of folders) {
    const result = await mask(verifyRun(folder, { ...options, onProgress: progress("verifying", folder) }));
    runs.push(result);
    clearProgress();
    if (!flags.json) print(...describe(result));
  }

  const ok = runs.every(({ status }) => status === "intact");
  if (flags.json) printJson({ ok, runs });
  else if (runs.length > 1) {
    const groups = [...Map.groupBy(runs, ({ status }) => status)];
    print(
      "",
      `${runs.length} runs: ${groups.map(([status, { length }]) => `${length} ${status}`).join(", ")}`,
    );
  }
  return ok ? 0 : 1;
}

export async function keyCommand(flags: VerifyFlags): Promise<number> {
  const key = createPublicKey(loadSealKey(stateFolderOf(flags)));
  const [publicKey, fingerprint] = [String(key.export({ type: "spki", format: "pem" })), fingerprintOf(key)];
  if (flags.json) printJson({ ok: true, publicKey, fingerprint });
  else {
    print(publicKey.trimEnd());
    say(`its fingerprint is ${fingerprint}`);
  }
  return 0;
}
