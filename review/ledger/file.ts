/** Checks a downloaded ledger. */
import { statSync } from "node:fs";
import { SetupError } from "../../runtime/errors.ts";
import type { LedgerCheck } from "../../runtime/hosting/ledger/shapes.ts";
import { shown } from "../../runtime/places.ts";
import { Malformed } from "../formats.ts";
import { Lines } from "../lines.ts";
import type { OnProgress } from "../merge.ts";
import { type ChainOptions, createChain } from "./chain.ts";
import { createListing } from "./listing.ts";

export function checkLedgerFile(
  file: string,
  options: ChainOptions & { onProgress?: OnProgress },
): LedgerCheck {
  const [chain, listing, lines] = [createChain(options), createListing(), new Lines(file)];
  const { size } = statSync(file);

  /** A BOM and CRLF lie outside what is signed, so a file that gained them is as good. */
  function add(bytes: Buffer): void {
    if (bytes.includes(0)) throw new Malformed("is not UTF-8 (it may be UTF-16). Download it again");
    const text = bytes.toString().trim();
    if (text) listing.add(chain.add(text));
    options.onProgress?.(lines.bytes, size);
  }

  try {
    for (const line of lines) add(line);
    add(lines.rest);
  } catch (error) {
    throw error instanceof Malformed ? new SetupError(`a line of ${shown(file)} ${error.message}.`) : error;
  }
  return listing.summary(options.key, { ...chain.end(), compared: false });
}
