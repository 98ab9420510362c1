/** Puts the records of many transcripts back in the order of the run. */
import TinyQueue from "tinyqueue";
import type { AuditRecord } from "../kernel/audit/records.ts";

export interface Located {
  record: AuditRecord;
  /** Relative to the run's folder. */
  file: string;
  line: number;
}

export interface Source {
  next(): Located | undefined;
}

/** Told now and then how many of the run's bytes have been read. */
export type OnProgress = (done: number, total: number) => void;

export function createMerge() {
  const heads = new TinyQueue<{ head: Located; source: Source }>(
    [],
    (a, b) => a.head.record.seq - b.head.record.seq,
  );
  const drained = new Set<Source>();

  function add(source: Source): void {
    const head = source.next();
    if (head) heads.push({ head, source });
    else drained.add(source);
  }

  return {
    add,
    peek: (): Located | undefined => heads.peek()?.head,
    next(): Located | undefined {
      const first = heads.pop();
      if (first) add(first.source);
      return first?.head;
    },
    /** Looks again at the sources that had ended. */
    retry(): void {
      const sources = [...drained];
      drained.clear();
      for (const source of sources) add(source);
    },
  };
}
