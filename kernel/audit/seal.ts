/** `seal.json`, version 1: where every transcript ended, signed. */
import { Buffer } from "node:buffer";
import { createPublicKey, type KeyObject, sign } from "node:crypto";
import { open, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { withPath } from "../../sdk/disk.ts";
import type { Policy } from "../core/policy.ts";
import type { Extent, Transcripts } from "./transcripts.ts";

export const sealName = "seal.json";

/** `running` is a checkpoint: the transcripts may go on past it. */
export type SealState = "running" | "finished" | "interrupted" | "aborted";

export interface Seal {
  v: 1;
  run: string;
  state: SealState;
  at: string;
  seq: number;
  transcripts: Extent[];
  policy: Policy;
  /** The SHA-256 of each module's bundle. */
  code: { programs: Record<string, string>; services: Record<string, string> };
  /** What the policy was made from, and what each service had of the host. No decision rests on it. */
  composition: {
    folder: string;
    written: Record<string, unknown>;
    services: Record<string, { folders: { path: string; write: boolean }[]; accessLog?: string }>;
  };
  publicKey: string;
  signature: string;
}

export interface SealOptions extends Pick<Seal, "run" | "policy" | "code" | "composition"> {
  folder: string;
  key: KeyObject;
}

async function sync(file: string): Promise<void> {
  await using handle = await open(file, "r");
  await handle.datasync();
}

export function createSealer(options: SealOptions, transcripts: Transcripts) {
  const { run, folder, key, policy, code, composition } = options;
  const publicKey = createPublicKey(key).export({ type: "spki", format: "pem" });
  let previous = Promise.resolve();

  /** Call it only after a flush. Seals are written in the order that they were asked for. */
  return function seal(state: SealState, now: number): Promise<void> {
    const { seq, extents, unsynced } = transcripts.snapshot();
    const at = new Date(now).toISOString();
    const body = { v: 1, run, state, at, seq, transcripts: extents, policy, code, composition, publicKey };
    const signature = sign(null, Buffer.from(JSON.stringify(body)), key).toString("base64");

    previous = previous.then(async () => {
      // A seal must not reach the disk before the lines that it vouches for.
      const waiting = unsynced.values();
      const syncSome = async () => {
        for (const path of waiting) await sync(join(folder, path));
      };
      const draft = join(folder, `${sealName}.new`);
      const text = `${JSON.stringify({ ...body, signature }, null, 2)}\n`;
      await Promise.all([
        syncSome(),
        syncSome(),
        syncSome(),
        writeFile(draft, text, { mode: 0o600, flush: true }),
      ]).catch((error) => {
        throw withPath(error, draft);
      });
      await rename(draft, join(folder, sealName));
    });
    return previous;
  };
}
