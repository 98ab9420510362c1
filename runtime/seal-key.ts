/** The Ed25519 key that signs seals. It lives in the state folder, as PKCS #8 PEM. */

import { createPrivateKey, generateKeyPairSync, type KeyObject, randomUUID } from "node:crypto";
import { existsSync, linkSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { withPath } from "../sdk/disk.ts";
import { errnoOf, messageOf } from "../sdk/errors.ts";
import { makePrivateFolder } from "./disk.ts";
import { SetupError } from "./errors.ts";

function generate(file: string): void {
  const pem = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  const draft = `${file}.${randomUUID()}`;
  makePrivateFolder(dirname(file));
  writeFileSync(draft, pem, { mode: 0o600, flush: true });
  try {
    linkSync(draft, file);
  } catch (error) {
    // Another first run won the race, and both use its key.
    if (!existsSync(file)) throw error;
  }
}

/** Also those of a first run that was killed. */
function removeDrafts(file: string): void {
  for (const name of readdirSync(dirname(file)))
    if (/^seal\.key\.[0-9a-f-]{36}$/.test(name)) rmSync(join(dirname(file), name), { force: true });
}

export const sealKeyFile = (stateFolder: string): string => join(stateFolder, "keys", "seal.key");

/** Makes the key on first use. One that is damaged or exposed is never replaced in silence. */
export function loadSealKey(stateFolder: string): KeyObject {
  const file = sealKeyFile(stateFolder);
  let key: KeyObject | undefined;
  try {
    const isNew = !existsSync(file);
    if (isNew) generate(file);
    if (isNew || statSync(file).nlink > 1) removeDrafts(file);
    key = createPrivateKey(readFileSync(file));
  } catch (error) {
    if (errnoOf(error)) {
      throw new SetupError(
        `the state folder cannot be used (${messageOf(withPath(error, file))}). Choose another with --state-dir.`,
      );
    }
  }
  if (key?.asymmetricKeyType !== "ed25519") {
    throw new SetupError(
      `${file} is not an Ed25519 private key. Restore it, or move it away to get a new one.`,
    );
  }
  if (statSync(file).mode & 0o077)
    throw new SetupError(`other users can reach ${file}. Run chmod 600 on it.`);
  return key;
}
