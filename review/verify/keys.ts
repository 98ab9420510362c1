/** Whose key signed a seal. */
import { createPublicKey, type KeyObject } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { sha256 } from "../../kernel/audit/payload.ts";
import type { Seal } from "../../kernel/audit/seal.ts";
import { readText } from "../../runtime/config/document.ts";
import { isWritten } from "../../runtime/config/misnamed.ts";
import { SetupError } from "../../runtime/errors.ts";
import { sealKeyFile } from "../../runtime/seal-key.ts";
import { keyThatSigned } from "../../runtime/seals.ts";
import { plainLines } from "../../sdk/saved.ts";

export const fingerprintOf = (key: KeyObject): string =>
  `SHA256:${sha256(key.export({ type: "spki", format: "der" }))}`;

function publicKeyIn(pem: string): KeyObject | undefined {
  try {
    const key = createPublicKey(pem);
    return key.asymmetricKeyType === "ed25519" ? key : undefined;
  } catch {
    return undefined;
  }
}

/** Gives nothing if there is no such file. Throws a `SetupError` for one that cannot be read. */
function textOf(file: string): string | undefined {
  if (!isWritten(file)) return undefined;
  // As in `--key <(nucleus audit key)`.
  const isPipe = statSync(file).isFIFO();
  return plainLines(
    isPipe ? readFileSync(file, "utf8") : readText(file, "Name a file that holds the key"),
  ).trim();
}

/** From a fingerprint, PEM text, or a file that holds either. */
export function readPin(written: string): string {
  function pinIn(text: string): string | undefined {
    const key = publicKeyIn(text.trim());
    return key ? fingerprintOf(key) : /^SHA256:[0-9a-f]{64}$/.exec(text.trim())?.[0];
  }
  const advice =
    "Give what `nucleus audit key` printed for the signer: the PEM, or its fingerprint, or a UTF-8 file of it.";
  const pin = pinIn(written) ?? pinIn(textOf(written) ?? "");
  if (pin) return pin;
  const why = existsSync(written)
    ? `${written} holds no Ed25519 public key`
    : "--key is no key, and no file that can be read";
  throw new SetupError(`${why}. ${advice}`);
}

/** From PEM text, or a file of it. */
export function readPublicKey(written: string): KeyObject {
  const key = publicKeyIn(written.trim()) ?? publicKeyIn(textOf(written) ?? "");
  if (key) return key;
  throw new SetupError(
    "--key is no Ed25519 public key in PEM, and no UTF-8 file of one. A ledger names no key, so a fingerprint is not enough.",
  );
}

/** A reviewer may have no key, and verifying makes none. */
export function ownFingerprint(stateFolder: string): string | undefined {
  try {
    return fingerprintOf(createPublicKey(readFileSync(sealKeyFile(stateFolder))));
  } catch {
    return undefined;
  }
}

/** The fingerprint of the seal's key, if its signature holds. */
export function signerOf(seal: Seal): string | undefined {
  try {
    return publicKeyIn(seal.publicKey) && fingerprintOf(keyThatSigned(seal));
  } catch {
    return undefined;
  }
}
