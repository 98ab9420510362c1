/** A run's sealed records, as `nucleus audit report` draws them. */
import { render } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ReportData } from "../../../review/report/data.ts";
import { Report } from "../../../review/report/page/report.tsx";
import { may } from "../../../runtime/hosting/access.ts";
import type { AuditedRun } from "../../routes/audit-shapes.ts";
import { path } from "../api.ts";
import { kindNames } from "../format.ts";
import { useLoad, useSession } from "../hooks.ts";
import { hrefs } from "../routes.ts";
import { Button, DownloadButton, Empty, Loaded, PageHead } from "../ui/index.ts";

/** The report's styles are for a whole page, so a shadow root keeps them and the console's apart. */
function EmbeddedReport({ data }: { data: ReportData }) {
  const host = useRef<HTMLDivElement>(null);
  const [styled, setStyled] = useState(false);
  useLayoutEffect(() => {
    const root = host.current?.attachShadow({ mode: "open" });
    return root && (() => render(null, root));
  }, []);
  useLayoutEffect(() => {
    const settled = () => setStyled(true);
    const contents = (
      <>
        <link rel="stylesheet" href="report.css" onLoad={settled} onError={settled} />
        {styled && <Report data={data} />}
      </>
    );
    if (host.current?.shadowRoot) render(contents, host.current.shadowRoot);
  }, [data, styled]);
  return <div ref={host} class="report" />;
}

function Sealed({ run, records }: AuditedRun) {
  const { me } = useSession();
  const sealed = records.filter((one) => one.sealed);
  const [wanted, setWanted] = useState<string>();
  const latest = sealed.find(({ attempt }) => attempt === sealed.at(-1)?.attempt);
  const chosen = wanted ?? latest?.id;
  const [round, setRound] = useState(0);
  if (chosen === undefined)
    return (
      <Empty title="No sealed records yet">
        <p>
          Records can be read once their kernel has ended and sealed them. A conversation’s are sealed when it
          has been quiet for a while, or is cancelled.
        </p>
      </Empty>
    );
  return (
    <div class="stack">
      <div class="row">
        <select
          aria-label="Records"
          value={chosen}
          onChange={(event) => setWanted(event.currentTarget.value)}
        >
          {records.map(({ id, attempt, by, sealed }) => (
            <option key={id} value={id} disabled={!sealed}>
              Attempt {attempt}, by {by}: {sealed ? id : "not sealed"}
            </option>
          ))}
        </select>
        <Button onClick={() => setRound(round + 1)}>Verify again</Button>
        {may(me, "review") && (
          <DownloadButton at={path`/audit/${run}/${chosen}/download`}>Download the records</DownloadButton>
        )}
      </div>
      <Verified key={`${chosen} ${round}`} at={path`/audit/${run}/${chosen}/report`} />
    </div>
  );
}

const Verified = ({ at }: { at: string }) => (
  <Loaded from={useLoad<ReportData>(at)} waiting="Checking the seal, and replaying each decision…">
    {(data) => <EmbeddedReport data={data} />}
  </Loaded>
);

const useAudited = (run: string) =>
  useLoad<AuditedRun>(path`/audit/${run}`, {
    everyMs: (audited) => (audited?.records.at(-1)?.sealed ? 30_000 : 3000),
  });

export const AuditView = ({ run }: { run: string }) => (
  <Loaded from={useAudited(run)}>{(audited) => <Sealed key={run} {...audited} />}</Loaded>
);

export function AuditPage({ run }: { run: string }) {
  const { me } = useSession();
  const audited = useAudited(run);
  const { value } = audited;
  return (
    <>
      <PageHead
        above={<a href={hrefs.records}>Records</a>}
        title={value ? `${kindNames[value.kind]} in ${value.project}` : "Records of a run"}
        below={<code>{value?.run}</code>}
      >
        {may(me, "work") && (
          <a class="button" href={hrefs.run(run)}>
            Open the run
          </a>
        )}
      </PageHead>
      <Loaded from={audited}>{(loaded) => <Sealed {...loaded} />}</Loaded>
    </>
  );
}
