/** A run's records in order, as the files have them. Whether they are genuine is for `verify` to say. */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Seal, sealName } from "../../kernel/audit/seal.ts";
import { shown } from "../../runtime/places.ts";
import { Malformed, parseRecord } from "../formats.ts";
import { Lines } from "../lines.ts";
import { createMerge, type Located, type OnProgress, type Source } from "../merge.ts";
import { listFiles, type RunFiles, readSeal } from "../runs.ts";

export interface ReadOptions {
  /** For each part that could not be read, and was left out. */
  onDamage(message: string): void;
  onProgress?: OnProgress;
}

const [batchRecords, batchBytes, pollMs] = [2048, 4 << 20, 200];

export function openTimeline(folder: string, { onDamage, onProgress }: ReadOptions) {
  const merge = createMerge();
  const opened = new Set<string>();
  let [done, total, lastSeq] = [0, 0, 0];

  function damaged(error: unknown, file: string, line = ""): undefined {
    if (!(error instanceof Malformed)) throw error;
    onDamage(`${shown(join(folder, file))}${line} ${error.message}`);
  }

  function currentSeal(): Seal | undefined {
    try {
      return readSeal(folder);
    } catch (error) {
      return damaged(error, sealName);
    }
  }
  const seal = currentSeal();

  function sourceOf(file: string): Source {
    const lines = new Lines(join(folder, file));
    let ended = false;
    function next(): Located | undefined {
      while (!ended) {
        const line = lines.count + 1;
        ended = true;
        try {
          const whole = lines.next();
          // While a run is open, a line with no end may still be being written.
          ended = !whole && seal?.state !== "running";
          if (!whole && !ended) return undefined;
          const bytes = whole ?? lines.rest;
          done += bytes.length + 1;
          if (bytes.includes(0)) {
            ended = true;
            throw new Malformed("is not UTF-8 (it may be UTF-16)");
          }
          const text = bytes.toString().trim();
          if (text) return { record: parseRecord(text), file, line };
        } catch (error) {
          damaged(error, file, `:${line}`);
        }
      }
      return undefined;
    }
    return { next };
  }

  function refresh() {
    merge.retry();
    const { transcripts } = listFiles(folder);
    for (const { path, bytes } of transcripts) {
      if (opened.has(path)) continue;
      opened.add(path);
      total += bytes;
      merge.add(sourceOf(path));
    }
    return transcripts;
  }

  function* batchesWhile(mayTake: (seq: number) => boolean): Generator<Located[]> {
    for (;;) {
      const batch: Located[] = [];
      for (const from = done; batch.length < batchRecords && done - from < batchBytes; ) {
        const head = merge.peek();
        if (!head || !mayTake(head.record.seq)) break;
        merge.next();
        batch.push(head);
        lastSeq = head.record.seq;
      }
      if (batch.length === 0) return;
      onProgress?.(done, total);
      yield batch;
    }
  }

  /** Or a run that has lost records would answer that nothing happened. */
  function noteLosses(files: RunFiles["transcripts"]): void {
    const sizes = new Map(files.map(({ path, bytes }) => [path, bytes]));
    for (const { path, bytes } of seal?.transcripts ?? []) {
      const size = sizes.get(path);
      if (size === undefined || size < bytes)
        onDamage(
          `${shown(join(folder, path))} is ${size === undefined ? "missing" : "shorter than was sealed"}`,
        );
    }
  }

  function* batches(): Generator<Located[]> {
    noteLosses(refresh());
    yield* batchesWhile(() => true);
  }

  /** Ends when the run is sealed. */
  async function* follow(): AsyncGenerator<Located[]> {
    for (let latest = seal; latest?.state === "running"; ) {
      // All that was seen at the last look has been written since, so a gap before it will never fill.
      const settled = merge.peek()?.record.seq ?? 0;
      const began = performance.now();
      refresh();
      const lookMs = performance.now() - began;
      yield* batchesWhile((seq) => seq <= Math.max(lastSeq + 1, settled));
      await sleep(Math.max(pollMs, 4 * lookMs));
      latest = currentSeal();
      if (latest?.run !== seal?.run) return onDamage(`run ${seal?.run} has been moved to the history`);
    }
    yield* batches();
  }

  return { seal, batches, follow };
}
