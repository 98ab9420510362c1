/** The calls of one run that wait for a person. */
import { useEffect } from "preact/hooks";
import type { InboxItem } from "../../../runtime/hosting/runs/shapes.ts";
import { path } from "../api.ts";
import { ApprovalCard } from "../approvals/card.tsx";
import { useLoad } from "../hooks.ts";
import { Failure } from "../ui/index.ts";
import { isLive, type Watched } from "./watch.ts";

export function WaitingApprovals({ run, story }: Watched) {
  const at =
    isLive(run) && story.changes.approvals > 0 ? path`/approvals?state=waiting&run=${run.id}` : undefined;
  const { value, error, reload } = useLoad<{ approvals: InboxItem[] }>(at);
  useEffect(reload, [story.changes.approvals]);
  return (
    <>
      <Failure error={error} retry={reload} />
      {value?.approvals.map((approval, place) => (
        <ApprovalCard key={approval.id} {...{ approval, place }} onDecided={reload} />
      ))}
    </>
  );
}
