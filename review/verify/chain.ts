/** Checks one transcript's chain, and its end against the seal, while its records are read. */
import { isUtf8 } from "node:buffer";
import { dirname, join } from "node:path";
import { sha256 } from "../../kernel/audit/payload.ts";
import type { AuditRecord } from "../../kernel/audit/records.ts";
import type { Seal } from "../../kernel/audit/seal.ts";
import { type Extent, noHash } from "../../kernel/audit/transcripts.ts";
import { Malformed, parseRecord } from "../formats.ts";
import { Lines } from "../lines.ts";
import type { Located, Source } from "../merge.ts";
import { diagnose } from "./diagnose.ts";
import type { Fault } from "./fault.ts";

export class Chain implements Source {
  readonly lines: Lines;
  /** The first. Nothing after it is read. */
  fault?: Fault;
  readonly #file: string;
  readonly #process: string;
  readonly #path: string;
  readonly #seal: Seal;
  /** Absent for a transcript that began after the last checkpoint. */
  readonly #extent?: Extent;
  #hash = noHash;

  constructor(folder: string, file: string, seal: Seal, extent?: Extent) {
    this.#file = file;
    this.#process = dirname(file);
    this.#path = join(folder, file);
    this.#seal = seal;
    this.#extent = extent;
    this.lines = new Lines(this.#path);
  }

  #fail(kind: Fault["kind"], line: number, message: string): undefined {
    this.fault = { kind, file: this.#file, line, message };
  }

  #explain(line: number, malformed?: string): undefined {
    const found = diagnose(this.#path, line, this.#extent, malformed);
    return this.#fail(found.kind, found.line, found.message);
  }

  #atEnd(): undefined {
    const { count, rest } = this.lines;
    const sealed = this.#extent?.lines ?? 0;
    if (count + 1 === sealed && sha256(rest) === this.#extent?.lastHash)
      return this.#fail("resaved", sealed, "its line feed is gone. Copy the file again, byte for byte");
    if (count < sealed)
      return this.#fail("cut", count + 1, `the tail is cut from here: the seal covers ${sealed} lines`);
    // Only a kill can leave half a line.
    if (rest.length > 0 && this.#seal.state !== "running")
      return this.#fail("added", count + 1, "this was added after the seal");
    return undefined;
  }

  next(): Located | undefined {
    if (this.fault) return undefined;
    const line = this.lines.count + 1;
    let record: AuditRecord;
    let hash: string;
    try {
      const bytes = this.lines.next();
      if (!bytes) return this.#atEnd();
      const text = bytes.toString();
      if (text.includes("\ufffd") && !isUtf8(bytes)) throw new Malformed("is not UTF-8");
      record = parseRecord(text);
      hash = sha256(bytes);
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      return this.#explain(line, error.message);
    }
    if (record.prev !== this.#hash) return this.#explain(line);
    this.#hash = hash;

    const sealed = this.#extent?.lines ?? 0;
    if (line === sealed && hash !== this.#extent?.lastHash) return this.#explain(line + 1);
    if (line > sealed && (this.#seal.state !== "running" || record.seq <= this.#seal.seq))
      return this.#fail(sealed ? "added" : "extra", line, "the seal does not cover this line: it was added");
    if (record.process !== this.#process)
      return this.#fail("changed", line, `this record belongs to ${record.process}`);
    return { record, file: this.#file, line };
  }
}
