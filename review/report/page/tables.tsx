import { useMemo } from "preact/hooks";
import { counted, inert, inFull } from "../../../runtime/text.ts";
import { type GrantNode, isReplayed, type ReportData } from "../data.ts";
import { isWithin, type ShownEvent, seconds } from "./model.ts";
import { Table } from "./paging.tsx";

export const listOf = (entries: readonly string[]): string => inert(inFull(entries));

function Payloads({ event: { args, value, mounts, ms, decision } }: { event: ShownEvent }) {
  const parts = Object.entries({ arguments: args, mounts, value }).filter(([, text]) => text);
  if (parts.length === 0) return null;
  return (
    <details open={decision === "ask"}>
      <summary>
        {parts.map(([name]) => name).join(", ")}
        {ms >= 0 && ` (${ms} ms)`}
      </summary>
      {parts.map(([name, text]) => (
        <code key={name}>{inert(text)}</code>
      ))}
    </details>
  );
}

function eventRow(event: ShownEvent) {
  const { at, process, type, id, service, op, target, decision, outcome, detail, could } = event;
  return (
    <tr>
      <td class="number">{seconds(at)}</td>
      <td class="name">{inert(event.lender ? `${process}, for ${event.lender}` : process)}</td>
      <td class="tight">{inert(type === "call" ? id : `${type} ${id}`)}</td>
      <td>{decision && <span class={`badge ${decision}`}>{decision}</span>}</td>
      <td class="name">
        <span class="quiet">{inert(service)}</span> {inert(op)} <code>{inert(target)}</code>
      </td>
      <td class="tight">{outcome}</td>
      <td class="long">
        {could && <span class="badge ask">{could}</span>} {inert(detail)}
        <Payloads event={event} />
      </td>
    </tr>
  );
}

export const EventTable = (props: { items: ShownEvent[]; size: number; empty: string }) => (
  <Table
    heading={["Second", "Process", "Event", "Decision", "Call", "Outcome", "Why"]}
    row={eventRow}
    {...props}
  />
);

const untold = <p class="quiet">This cannot be told from records that do not verify.</p>;

export function Budgets({ data, process }: { data: ReportData; process: string }) {
  const share = ({ spent, ceiling }: ReportData["budgets"][number]) => (ceiling > 0 ? spent / ceiling : 1);
  const items = useMemo(
    () => data.budgets.filter(({ holder }) => isWithin(holder, process)).sort((a, b) => share(b) - share(a)),
    [data, process],
  );
  if (!isReplayed(data)) return untold;
  const totals = data.spent.map(([counter, amount]) => `${inert(counter)} ${amount.toLocaleString("en")}`);
  return (
    <>
      <p>Spent in the whole run: {totals.join(", ") || "nothing"}.</p>
      <Table
        {...{ heading: ["Holder", "Grant", "Counter", "Spent", "Share"], items, size: 10 }}
        empty="No grant has a budget."
        row={(budget) => (
          <tr>
            <td class="name">{inert(budget.holder)}</td>
            <td>{inert(budget.name)}</td>
            <td>{inert(budget.counter)}</td>
            <td class="tight">{`${budget.spent.toLocaleString("en")} of ${budget.ceiling.toLocaleString("en")}`}</td>
            <td>
              <meter {...{ low: 0.75, high: 0.999, optimum: 0 }} value={share(budget)} />
            </td>
          </tr>
        )}
      />
    </>
  );
}

const idleOps = ({ ops, opsUsed }: GrantNode) => ops.filter((op) => !opsUsed.includes(op));

export function Unused({ data, process }: { data: ReportData; process: string }) {
  const items = useMemo(
    () =>
      data.grants
        .filter((grant) => isWithin(grant.holder, process) && idleOps(grant).length > 0)
        .sort((a, b) => Math.sign(a.calls) - Math.sign(b.calls)),
    [data, process],
  );
  if (!isReplayed(data)) return untold;
  return (
    <Table
      {...{ heading: ["Holder", "Grant", "On", "Used for", "Ops never used"], items, size: 10 }}
      empty="Every op of every grant was used."
      row={(grant) => (
        <tr>
          <td class="name">{inert(grant.holder)}</td>
          <td>{inert(grant.name)}</td>
          <td class="name">{`${inert(grant.service)}: ${listOf(grant.scope)}`}</td>
          <td class="tight">
            {grant.calls > 0 ? counted(grant.calls, "call") : <span class="badge ask">never used</span>}
          </td>
          <td>{listOf(idleOps(grant))}</td>
        </tr>
      )}
    />
  );
}
