/** A lane for each process. Events fall into a fixed number of bins, so drawing costs the same for any run. */
import { useMemo } from "preact/hooks";
import { counted, inert } from "../../../runtime/text.ts";
import type { ProcessNode, ReportEvent } from "../data.ts";
import { boundsOf, type Filters, isWithin, type SetFilters, seconds } from "./model.ts";
import { usePage } from "./paging.tsx";

const [bins, laneHeight, lanesInPage] = [200, 24, 15];
/** From the least urgent. A bin takes the colour of its most urgent event. */
const kinds = ["other", "allow", "ask", "deny"];

interface Props {
  processes: ProcessNode[];
  events: ReportEvent[];
  length: number;
  filters: Filters;
  set: SetFilters;
}

export function Timeline({ processes, events, length, filters, set }: Props) {
  const chosen = useMemo(
    () => processes.filter(({ path }) => isWithin(path, filters.process)),
    [processes, filters.process],
  );
  const [shown, buttons] = usePage(chosen, lanesInPage);
  const [from, until] = boundsOf(filters);
  const span = Math.max(1, Math.min(until, length) - from);
  const xOf = (at: number) => Math.max(0, Math.min(bins - 1, ((at - from) / span) * bins));

  const lanes = new Map(shown.map(({ path }) => [path, new Map<number, { count: number; kind: number }>()]));
  for (const { process, at, decision } of events) {
    const lane = lanes.get(process);
    if (!lane) continue;
    const index = Math.floor(xOf(at));
    const bin = lane.get(index) ?? { count: 0, kind: 0 };
    bin.count++;
    bin.kind = Math.max(bin.kind, kinds.indexOf(decision));
    lane.set(index, bin);
  }
  const fullest = Math.max(
    2,
    ...[...lanes.values()].flatMap((lane) => [...lane.values()].map(({ count }) => count)),
  );

  function lane({ path, from: began, to, ending }: ProcessNode) {
    return (
      <div class="lane" key={path}>
        <button type="button" class="link" title={inert(path)} onClick={() => set({ process: path })}>
          {inert(path)}
        </button>
        <svg
          viewBox={`0 0 ${bins} ${laneHeight}`}
          preserveAspectRatio="none"
          role="img"
          aria-label={inert(path)}
        >
          <rect
            class="life"
            x={xOf(began)}
            width={Math.max(0, xOf(to ?? length) - xOf(began) + 1)}
            height={laneHeight}
          />
          {[...(lanes.get(path) ?? [])].map(([index, { count, kind }]) => {
            const height = laneHeight * (0.55 + (0.45 * (count - 1)) / (fullest - 1));
            return (
              <rect
                key={index}
                class={kinds[kind]}
                x={index}
                y={laneHeight - height}
                width={0.85}
                height={height}
              >
                <title>{`${counted(count, "event")} from ${seconds(from + (index * span) / bins)} s`}</title>
              </rect>
            );
          })}
        </svg>
        <span class={ending === "ok" ? "quiet" : "deny"}>{ending ?? "no exit"}</span>
      </div>
    );
  }

  return (
    <>
      {shown.map(lane)}
      <div class="lane quiet">
        <span />
        <span class="axis">
          {[0, 0.25, 0.5, 0.75, 1].map((share) => (
            <span key={share}>{seconds(from + share * span)} s</span>
          ))}
        </span>
      </div>
      <p class="quiet">
        {kinds.map((kind) => (
          <span key={kind} class={`badge ${kind}`}>
            {kind}
          </span>
        ))}{" "}
        A bar takes the colour of its most urgent event, and grows with their number. From and To zoom in.
      </p>
      {buttons}
    </>
  );
}
