import { useMemo } from "preact/hooks";
import { inert } from "../../../runtime/text.ts";
import type { ProcessNode, ReportEvent } from "../data.ts";
import { type Filters, noFilters, type SetFilters } from "./model.ts";

const maxChoices = 500;

interface Props {
  events: ReportEvent[];
  processes: ProcessNode[];
  filters: Filters;
  set: SetFilters;
}

export function FilterBar({ events, processes, filters, set }: Props) {
  const choices = useMemo(() => {
    const valuesOf = (field: "service" | "op") => [...new Set(events.map((event) => event[field]))].sort();
    return {
      process: processes.map(({ path }) => path),
      service: valuesOf("service"),
      op: valuesOf("op"),
      decision: ["allow", "deny", "ask"],
    };
  }, [events, processes]);

  const choose = (label: string, field: keyof typeof choices) => (
    <label>
      {label}
      <select
        name={field}
        value={filters[field]}
        onChange={(event) => set({ [field]: event.currentTarget.value })}
      >
        <option value="">all</option>
        {[...new Set([...choices[field].slice(0, maxChoices), filters[field]])]
          .filter(Boolean)
          .map((value) => (
            <option key={value} value={value}>
              {inert(value)}
            </option>
          ))}
      </select>
    </label>
  );
  const time = (label: string, field: "from" | "to") => (
    <label>
      {label}
      <input
        {...{ type: "number", name: field, min: 0, step: "any" }}
        value={filters[field]}
        onInput={(event) => set({ [field]: event.currentTarget.value })}
      />
    </label>
  );

  return (
    <search>
      {choose("Process", "process")}
      {choose("Service", "service")}
      {choose("Op", "op")}
      {choose("Decision", "decision")}
      <label class="wide">
        Target, text or call id
        <input
          type="search"
          name="text"
          value={filters.text}
          onInput={(event) => set({ text: event.currentTarget.value })}
        />
      </label>
      {time("From (s)", "from")}
      {time("To (s)", "to")}
      <button
        type="button"
        disabled={Object.values(filters).every((value) => !value)}
        onClick={() => set(noFilters)}
      >
        Clear
      </button>
    </search>
  );
}
