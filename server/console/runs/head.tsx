/** A run's heading: how it stands, what it has cost, and what can be done with it. */
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Run, RunDetail } from "../../../runtime/hosting/runs/shapes.ts";
import { clipped, inert } from "../../../runtime/text.ts";
import { api, download, path } from "../api.ts";
import { clock, compact, kindNames, whole } from "../format.ts";
import { useAction, useNow, useSession } from "../hooks.ts";
import { hrefs } from "../routes.ts";
import { Button, Confirm, Failure, Meter, PageHead, StatusBadge, When } from "../ui/index.ts";
import { Line } from "./markdown/index.tsx";
import { isLive, type Watched } from "./watch.ts";

/** It counts on from what the server last said, so the two clocks need not agree. */
function Timer({ run }: { run: Run }) {
  const heard = useMemo(Date.now, [run]);
  const since = (useNow(250) - heard) / 1000;
  return <span role="timer">{clock(run.seconds + (run.status === "running" ? since : 0))}</span>;
}

function canResume(run: RunDetail): boolean {
  if (run.result?.kind === "prove" && run.result.stop === "counterexample") return false;
  // A quiet conversation goes on with its next message.
  return !isLive(run) && !run.ok && !(run.kind === "chat" && run.status === "finished");
}

export function RunHead({ run, reload }: Watched) {
  const { id, project, kind, startedBy, created, spent, budget, attempts, result } = run;
  const [isCancelling, setCancelling] = useState(false);
  const { refresh } = useSession();
  const action = useAction();
  // What a run had reserved of the person's budget goes back when it ends.
  useEffect(refresh, [isLive(run)]);
  const order = (verb: string) => api.post(path`/runs/${id}/${verb}`).finally(reload);
  const interruptions = attempts.filter(({ status }) => status === "interrupted").length;
  const title = clipped(run.title.replace(/\s+/g, " "), 160) || kindNames[kind];

  const above = (
    <span class="meta">
      <a href={hrefs.project(project)}>{project}</a>
      <span>{kindNames[kind]}</span>
    </span>
  );
  const below = (
    <div class="run-facts">
      <StatusBadge run={run} />
      <Timer run={run} />
      <span>
        {inert(startedBy)}, <When time={created} />
      </span>
      {attempts.length > 1 && (
        <a href={hrefs.run(id, "details")}>
          {attempts.length} attempts{interruptions > 0 && `, ${interruptions} interrupted`}
        </a>
      )}
      <span class="spend" title={`${whole(spent)} of ${whole(budget)} tokens`}>
        <Meter label="Tokens spent" value={spent} max={budget} />
        {compact(spent)} of {compact(budget)} tokens
      </span>
    </div>
  );
  return (
    <>
      <PageHead {...{ title, above, below }} heading={<Line text={title} />}>
        {(result || kind === "chat") && (
          <Button onClick={() => action.run(() => download(path`/runs/${id}/result`))}>Download</Button>
        )}
        {isLive(run) && <Button onClick={() => setCancelling(true)}>Cancel run</Button>}
        {canResume(run) && (
          <Button look="primary" busy={action.busy} onClick={() => action.run(() => order("resume"))}>
            Resume
          </Button>
        )}
      </PageHead>
      <Failure error={action.error} />
      {!isLive(run) && <Failure error={run.error} />}
      {isCancelling && (
        <Confirm
          title="Cancel this run?"
          verb="Stop it"
          danger
          onConfirm={() => order("cancel")}
          onClose={() => setCancelling(false)}
        >
          <p>
            Its processes end and its records are sealed. Files stay as they are, and you can resume it later.
          </p>
        </Confirm>
      )}
    </>
  );
}
