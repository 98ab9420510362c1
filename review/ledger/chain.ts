/** Follows one chain of a ledger. After a fault it goes on from the next genuine line, so that each shows once. */
import type { KeyObject } from "node:crypto";
import { hashOf, type Line, openLine, wholeServer } from "../../runtime/hosting/ledger/lines.ts";
import type { LedgerFault } from "../../runtime/hosting/ledger/shapes.ts";

export interface ChainOptions {
  key: KeyObject;
  /** The default is that of its first genuine line. */
  scope?: string;
  /** One that was kept from an earlier check. */
  head?: string;
}

export const nameOfScope = (scope: string): string =>
  scope === wholeServer ? "the whole server" : `the project ${scope}`;

function whyOutOfPlace({ seq, prev }: Line, due: number, hash: string): string | undefined {
  if (seq === due + 1) return `entry ${due} is missing before it`;
  if (seq > due) return `entries ${due} to ${seq - 1} are missing before it`;
  if (seq < due) return `it is entry ${seq}, where ${due} is due: it was moved or repeated`;
  return prev === hash ? undefined : "it does not follow the entry before it: two ledgers were joined";
}

export function createChain({ key, scope, head }: ChainOptions) {
  const faults: LedgerFault[] = [];
  const keptSeq = Number(head?.split(":")[0]);
  let [count, genuine, seq, hash] = [0, 0, 0, hashOf()];
  /** Lines since the last genuine one. They may stand for as many entries. */
  let skipped = 0;
  let atKept: string | undefined;

  function fault(kind: LedgerFault["kind"], why: string): undefined {
    faults.push({ kind, line: count, message: `line ${count}: ${why}` });
  }

  /** Gives the entry only if the key signed it for this chain. */
  function add(text: string): Line | undefined {
    count++;
    const line = openLine(text, key);
    if (line !== "unsigned") genuine++;
    if (typeof line === "string") {
      skipped++;
      return line === "newer"
        ? fault("unreadable", "it has a later format. Use a later Nucleus")
        : fault("signature", "its signature does not hold: it was changed, or made without the key");
    }
    scope ??= line.scope;
    if (line.scope !== scope) return fault("chain", "it belongs to another chain");
    const isExplained = line.seq > seq + 1 && line.seq <= seq + 1 + skipped;
    const why = isExplained ? undefined : whyOutOfPlace(line, seq + 1, hash);
    if (why) fault("chain", why);
    if (line.seq === keptSeq) atKept = `${line.seq}:${hashOf(text)}`;
    if (line.seq > seq) [seq, hash] = [line.seq, hashOf(text)];
    skipped = 0;
    return line;
  }

  function headFaults(): LedgerFault[] {
    if (head === undefined || head === atKept) return [];
    const why =
      keptSeq > seq + skipped
        ? `it ends at entry ${seq}, and the head that you kept is entry ${keptSeq}: its end was cut off`
        : `its entry ${keptSeq} is not the head that you kept: it was cut back and written again`;
    return [{ kind: "head", message: `${why}, or that head is of another chain` }];
  }

  function end() {
    const isOfAnother = count > 0 && genuine === 0;
    const message = "this key signed none of its lines: it is another server's key, or this is no ledger";
    return {
      ...{ scope: scope ?? wholeServer, entries: count, head: seq > 0 ? `${seq}:${hash}` : undefined },
      faults: isOfAnother ? [{ kind: "signature" as const, message }] : [...headFaults(), ...faults],
      /** Whether what it lists can be told at all. */
      isLegible: !isOfAnother && faults.every(({ kind }) => kind !== "unreadable"),
    };
  }

  return { add, end };
}
