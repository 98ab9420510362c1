/** The merged timeline of a run, filtered and masked. */
import type { Seal } from "../../kernel/audit/seal.ts";
import type { Mask } from "../../runtime/secrets/mask.ts";
import { covers } from "../../sdk/targets/index.ts";
import type { Filter } from "./filter.ts";
import { createRowMaker, decisionOf, type Row } from "./rows.ts";
import { createTargetMatcher } from "./target.ts";
import { openTimeline, type ReadOptions } from "./timeline.ts";

const among = (wanted: string[] | undefined, value: string | null | undefined) =>
  !wanted || wanted.includes(value ?? "");

function createTest(filter: Filter, seal?: Seal): (row: Row) => boolean {
  const target = filter.target === undefined ? undefined : createTargetMatcher(filter.target, seal);

  /** A mount stands for the file ops that it confers, or `--op read` would hide the commands. */
  const confers = (could: Row["could"]) =>
    Object.entries(seal?.policy.services ?? {}).some(
      ([name, { mount, ops }]) =>
        mount &&
        among(filter.service, name) &&
        Object.entries(ops).some(
          ([op, { readOnly }]) => among(filter.op, op) && (readOnly || could === "could write"),
        ),
    );

  return (row) => {
    const { record, call } = row;
    const isOf = (path: string) => [record.process, row.for ?? ""].some((one) => covers("path", path, one));
    if (filter.process && !filter.process.some(isOf)) return false;
    if (!among(filter.type, record.type)) return false;
    row.could = target?.exposure(row);
    if (!among(filter.decision, decisionOf(record) ?? (row.could && "allow"))) return false;
    const named = among(filter.service, call?.service) && among(filter.op, call?.op);
    return row.could ? named || confers(row.could) : named && (target?.touches(row) ?? true);
  };
}

/** A command that began before the window could still have read its files within it, so it is kept if it was running. */
function createWindow({ since = "", until }: Filter, passes: (row: Row) => boolean) {
  const running = new Map<string, Row>();
  function rest(): Row[] {
    const rows = [...running.values()];
    running.clear();
    return rows;
  }
  function take(row: Row): Row[] {
    const { record } = row;
    if (record.at >= since) return (until && record.at > until) || !passes(row) ? rest() : [...rest(), row];
    const key = "id" in record ? record.id : record.process;
    if (record.type === "result" || record.type === "exit") running.delete(key);
    else if (decisionOf(record) !== "deny" && passes(row) && row.could) running.set(key, row);
    return [];
  }
  return { take, rest };
}

export function openLog(
  folder: string,
  filter: Filter,
  mask: Mask,
  options: ReadOptions & { follow?: boolean },
) {
  const timeline = openTimeline(folder, options);
  const { seal } = timeline;
  const rowOf = createRowMaker(seal?.run ?? "");
  const window = createWindow(filter, createTest(filter, seal));

  async function* batches(): AsyncGenerator<Row[]> {
    for await (const batch of options.follow ? timeline.follow() : timeline.batches()) {
      const rows = batch.flatMap(({ record }) => window.take(rowOf(record)));
      if (rows.length > 0) yield await mask(rows);
    }
    const unended = window.rest();
    if (unended.length > 0) yield await mask(unended);
  }
  return { seal, batches };
}
