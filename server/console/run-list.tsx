/** Runs, the newest first, a page at a time. */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Run } from "../../runtime/hosting/runs/shapes.ts";
import { readable } from "../../runtime/text.ts";
import { queryOf } from "./api.ts";
import { clock, compact, kindNames, whole } from "./format.ts";
import { useLoad } from "./hooks.ts";
import { Button, Loaded, StatusBadge, When } from "./ui/index.ts";
import "./run-list.css";

interface RunListProps {
  project?: string;
  kind?: string;
  size?: number;
  hrefOf(run: string): string;
  empty: ComponentChildren;
}

const Row = ({ run, href, withProject }: { run: Run; href: string; withProject: boolean }) => (
  <tr>
    <td class="run-name">
      <a href={href}>{readable(run.title) || <code>{run.id}</code>}</a>
      <p class="meta">
        <span>{kindNames[run.kind]}</span>
        {withProject && <span>{run.project}</span>}
        <span>{run.startedBy}</span>
        <When time={run.created} />
      </p>
    </td>
    <td class="tight">
      <StatusBadge run={run} />
    </td>
    <td class="number quiet wide-only">{clock(run.seconds)}</td>
    <td class="number quiet wide-only" title={whole(run.spent)}>
      {compact(run.spent)}
    </td>
  </tr>
);

export function RunList({ project, kind, size = 25, hrefOf, empty }: RunListProps) {
  /** The last run of each newer page. */
  const [passed, setPassed] = useState<string[]>([]);
  const query = queryOf({ project, kind, before: passed.at(-1), limit: size + 1 });
  const loading = useLoad<{ runs: Run[] }>(`/runs${query}`, { everyMs: 4000 });
  const runs = loading.value?.runs.slice(0, size) ?? [];
  const last = loading.value?.runs[size] && runs.at(-1)?.id;
  const table = () => (
    <table class="table runs">
      <thead>
        <tr>
          <th>Run</th>
          <th>Status</th>
          <th class="number wide-only">Time</th>
          <th class="number wide-only">Tokens</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <Row key={run.id} run={run} href={hrefOf(run.id)} withProject={!project} />
        ))}
      </tbody>
    </table>
  );
  return (
    <div class="stack">
      <Loaded from={loading}>{() => (runs.length > 0 ? table() : empty)}</Loaded>
      {(last || passed.length > 0) && (
        <div class="row">
          <Button small disabled={passed.length === 0} onClick={() => setPassed(passed.slice(0, -1))}>
            Newer
          </Button>
          <Button small disabled={!last} onClick={() => last && setPassed([...passed, last])}>
            Older
          </Button>
        </div>
      )}
    </div>
  );
}
