/** The service's own account of the calls that reached it. */
import { Buffer } from "node:buffer";
import { openSync, writeSync } from "node:fs";
import { basename } from "node:path";
import { errnoOf, NucleusError } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/index.ts";
import { createIsoFormatter } from "../../sdk/iso-time.ts";

export function createAccessLog() {
  const iso = createIsoFormatter();
  let descriptor: number | undefined;
  let service: string | undefined;
  let unwritten = "";
  let written: Promise<void> | undefined;

  function write(): void {
    const text = unwritten;
    unwritten = "";
    written = undefined;
    let why = "the disk is full";
    try {
      if (writeSync(descriptor ?? -1, text) === Buffer.byteLength(text)) return;
    } catch (error) {
      why = errnoOf(error) ?? why;
    }
    throw new NucleusError("unknown_outcome", `the access log could not be written (${why})`);
  }

  function open({ folders }: CallContext): void {
    if (folders.accessLog) descriptor ??= openSync(folders.accessLog, "a");
  }

  return {
    open,
    /** Calls that end together share a write, and none is answered before it. */
    add(context: CallContext, ok: boolean): Promise<void> | undefined {
      open(context);
      if (descriptor === undefined) return undefined;
      const { run, id, origin: caller, op, target } = context;
      service ??= basename(context.process);
      unwritten += `${JSON.stringify({ v: 1, run, id, at: iso(Date.now()), service, caller, op, target, ok })}\n`;
      written ??= Promise.resolve().then(write);
      return written;
    },
  };
}
