/** What the kernel's records say was run, on which tree and for whom. The gate knows of no other runs. */
import * as z from "zod";
import type { AuditRecord } from "../../kernel/audit/records.ts";

export interface RecordedRun {
  call: string;
  command: string;
  tree: string;
  /** The verifier whose call it was run for. */
  verifier?: string;
  passed: boolean;
}

/**
 * A command's loans are named after the tree's digest, and after the call that it is run for. The record has
 * their names and the command cannot see them, so it cannot pass or fail by them.
 */
export const loanFor = (call: string): string => `for-${call}`;
const isDigest = (name: string) => /^[0-9a-f]{64}$/.test(name);

const execArgs = z.object({ args: z.tuple([z.literal("-c"), z.literal("--"), z.string()]) });
const execValue = z.object({ status: z.int(), stopped: z.string().optional() });

export type Ledger = ReturnType<typeof createLedger>;

/** `verifierOf` names the verifier that a process belongs to. */
export function createLedger(front: string, verifierOf: (process: string) => string | undefined) {
  const runs: RecordedRun[] = [];
  const asked = new Map<string, string>();
  const begun = new Map<string, Omit<RecordedRun, "passed">>();
  const calls = new Map<string, string>();

  return {
    runs: runs as readonly RecordedRun[],
    /** The id of the command that was run in a folder. */
    callIn: (folder: string) => calls.get(folder),
    onRecord(record: AuditRecord): void {
      if (record.type === "call" && record.decision !== "deny") {
        const asker = record.service === "quorum" && verifierOf(record.process);
        if (asker) asked.set(loanFor(record.id), asker);
        if (record.process !== front || record.service !== "kernel" || record.op !== "exec") return;
        const command = execArgs.safeParse(record.args).data?.args[2];
        const copy = record.lent.find(({ name }) => isDigest(name));
        if (command === undefined || !copy) return;
        const verifier = record.lent.map(({ name }) => asked.get(name)).find(Boolean);
        begun.set(record.id, { call: record.id, command, tree: copy.name, verifier });
        calls.set(`/${copy.scope[0]}`, record.id);
      } else if (record.type === "result" && record.ok && record.process === front) {
        const run = begun.get(record.id);
        const value = run && execValue.safeParse(record.value).data;
        if (run && value) runs.push({ ...run, passed: value.status === 0 && !value.stopped });
      }
    },
  };
}
