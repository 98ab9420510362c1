/** What those who write a job and those who review a run both ask of a seal. */
import { createPublicKey, type KeyObject, verify } from "node:crypto";
import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../kernel/audit/payload.ts";
import { type Seal, sealName } from "../kernel/audit/seal.ts";

export const maxSealBytes = 256 << 20;

/** As a server's ledger and a job's receipts list it. */
export function hashOfSeal(folder: string): string | null {
  const file = join(folder, sealName);
  const stats = lstatSync(file, { throwIfNoEntry: false });
  return stats?.isFile() && stats.size <= maxSealBytes ? sha256(readFileSync(file)) : null;
}

/** Of a seal, or of what is signed as one is. Throws unless the signature holds. */
export function keyThatSigned({ signature, ...body }: Pick<Seal, "publicKey" | "signature">): KeyObject {
  const key = createPublicKey(body.publicKey);
  const [bytes, mark] = [Buffer.from(JSON.stringify(body)), Buffer.from(signature, "base64")];
  if (key.asymmetricKeyType === "ed25519" && verify(null, bytes, key, mark)) return key;
  throw new Error("its signature does not hold: it was changed");
}
