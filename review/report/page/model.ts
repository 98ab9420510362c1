/** The report's data, unpacked, and the filters on it. */
import { normalisePath, pathCovers } from "../../../sdk/targets/path.ts";
import { type Exposure, exposureOf } from "../../log/exposure.ts";
import { type ReportData, type ReportEvent, textFields } from "../data.ts";

export type ShownEvent = ReportEvent & { could?: Exposure };

export interface Filters {
  process: string;
  service: string;
  op: string;
  decision: string;
  text: string;
  /** Seconds from the first record, as they were typed. */
  from: string;
  to: string;
}
export const noFilters: Filters = {
  process: "",
  service: "",
  op: "",
  decision: "",
  text: "",
  from: "",
  to: "",
};
export type SetFilters = (change: Partial<Filters>) => void;

export function unpack({ events, strings }: ReportData): ReportEvent[] {
  return events.map((packed) => {
    const event: Record<string, unknown> = { at: packed[0], ms: packed[1] };
    for (const [index, field] of textFields.entries()) event[field] = strings[packed[index + 2] ?? 0];
    return event as ReportEvent;
  });
}

export const isWithin = (path: string, chosen: string): boolean => !chosen || pathCovers(chosen, path);
export const parentOf = (path: string): string => path.replace(/(^_services\/|^|\/)[^/]*$/, "");

export const boundsOf = ({ from, to }: Filters): [from: number, to: number] => [
  Math.round(Number(from) * 1000),
  to ? Math.round(Number(to) * 1000) : Number.POSITIVE_INFINITY,
];

function hostPathsOf(text: string, roots: string[]): string[] {
  const paths = text.startsWith("/") ? [text] : roots.map((root) => `${root}/${text}`);
  try {
    return paths.map((path) => `/${normalisePath(`.${path}`)}`.replace(/^\/\.$/, "/"));
  } catch {
    return [];
  }
}

/** A search for a path also finds the commands whose mounts covered it. */
export function applyFilters(events: ReportEvent[], filters: Filters, roots: string[]): ShownEvent[] {
  const { process, service, op, decision } = filters;
  const text = filters.text.trim();
  const [from, to] = boundsOf(filters);
  const paths = hostPathsOf(text, roots);
  const exposures = new Map<string, Exposure | undefined>([["", undefined]]);
  const shown: ShownEvent[] = [];
  for (const event of events) {
    const lasts = event.mounts ? (event.ms < 0 ? Number.POSITIVE_INFINITY : event.ms) : 0;
    if (event.at + lasts < from || event.at > to) continue;
    if (!isWithin(event.process, process) && !isWithin(event.lender, process)) continue;
    if (decision && event.decision !== decision) continue;
    const { id, target, outcome, detail, args, mounts } = event;
    if (text && !exposures.has(mounts)) exposures.set(mounts, exposureOf(JSON.parse(mounts), paths));
    const could = exposures.get(mounts);
    if (could) shown.push({ ...event, could });
    else if ((service && event.service !== service) || (op && event.op !== op)) continue;
    else if (id === text || outcome === text || [target, detail, args].some((field) => field.includes(text)))
      shown.push(event);
  }
  return shown;
}

export const seconds = (ms: number): string => (ms / 1000).toFixed(3);
