/** One run's records, on a report's own page or in the console. */
import { useMemo, useState } from "preact/hooks";
import { inert } from "../../../runtime/text.ts";
import type { ReportData, ReportEvent } from "../data.ts";
import { FilterBar } from "./filters.tsx";
import { Graph } from "./graph.tsx";
import { applyFilters, noFilters, type SetFilters, unpack } from "./model.ts";
import { Budgets, EventTable, Unused } from "./tables.tsx";
import { Timeline } from "./timeline.tsx";

function overviewOf(data: ReportData) {
  const events = unpack(data);
  const length = events.reduce((latest, { at, ms }) => Math.max(latest, at + Math.max(ms, 0)), 0);
  const countOf = (test: (event: ReportEvent) => boolean) => events.filter(test).length;
  const totals = Object.entries({
    Calls: countOf(({ type }) => type === "call"),
    Denied: countOf(({ decision }) => decision === "deny"),
    "Asked a person": countOf(({ decision }) => decision === "ask"),
    Processes: data.processes.length,
  });
  return { events, length, totals };
}

const Verdict = ({ data, totals }: { data: ReportData; totals: [string, number][] }) => (
  <header class={data.status}>
    <div>
      <h1>
        Run {inert(data.run)} <span class="badge">{data.status}</span>
      </h1>
      <ul>
        {data.began > 0 && <li>{`began at ${new Date(data.began).toISOString()}`}</li>}
        {data.findings.map((finding) => (
          <li key={finding}>{inert(finding)}</li>
        ))}
        {data.status === "tampered" && <li>All below is what the files say, and may be false.</li>}
      </ul>
    </div>
    <dl>
      {totals.map(([name, count]) => (
        <div key={name}>
          <dd>{count.toLocaleString("en")}</dd>
          <dt>{name}</dt>
        </div>
      ))}
    </dl>
  </header>
);

export function Report({ data }: { data: ReportData }) {
  const { events, length, totals } = useMemo(() => overviewOf(data), [data]);
  const [filters, setFilters] = useState(noFilters);
  const set: SetFilters = (change) => setFilters((earlier) => ({ ...earlier, ...change }));
  const shown = useMemo(() => applyFilters(events, filters, data.roots), [events, filters]);
  const [denials, approvals] = useMemo(
    () => ["deny", "ask"].map((wanted) => shown.filter(({ decision }) => decision === wanted)),
    [shown],
  );
  const effects = useMemo(() => {
    const wanted = new Set([...data.changing, "kernel exec"]);
    // One that failed or was cut off may still have had an effect.
    return shown.filter(
      ({ service, op, decision, outcome }) =>
        wanted.has(`${service} ${op}`) && ["allow", "ask"].includes(decision) && outcome !== "rejected",
    );
  }, [shown]);
  const none = shown.length < events.length ? "None that passes the filters." : "None.";
  const { process } = filters;
  return (
    <>
      <Verdict {...{ data, totals }} />
      <FilterBar {...{ events, filters, set }} processes={data.processes} />
      <section id="denials">
        <h2>Denials</h2>
        <EventTable items={denials ?? []} size={10} empty={none} />
      </section>
      <section id="approvals">
        <h2>Approvals</h2>
        <EventTable items={approvals ?? []} size={10} empty={none} />
      </section>
      <section id="delegation">
        <h2>Delegation</h2>
        <Graph {...{ data, process }} />
      </section>
      <section id="effects">
        <h2>Commands and changes to files</h2>
        <EventTable items={effects} size={10} empty={none} />
      </section>
      <section id="timeline">
        <h2>Timeline</h2>
        <Timeline {...{ length, filters, set }} processes={data.processes} events={shown} />
      </section>
      <section id="budgets">
        <h2>Budgets</h2>
        <Budgets {...{ data, process }} />
      </section>
      <section id="unused">
        <h2>Grants never used</h2>
        <Unused {...{ data, process }} />
      </section>
      <section id="events">
        <h2>All events</h2>
        <EventTable items={shown} size={50} empty={none} />
      </section>
    </>
  );
}
