/** The calls that wait for a person, the oldest first, and those that have been settled. */
import { useEffect } from "preact/hooks";
import type { InboxItem } from "../../../runtime/hosting/runs/shapes.ts";
import { type Loading, useLoad } from "../hooks.ts";
import { hrefs } from "../routes.ts";
import { Empty, Loaded, PageHead, Tabs } from "../ui/index.ts";
import { ApprovalCard } from "./card.tsx";

export type Inbox = Loading<{ approvals: InboxItem[] }>;

const tabs = Object.entries({
  waiting: "Waiting",
  approved: "Approved",
  rejected: "Rejected",
  expired: "Expired",
  withdrawn: "Withdrawn",
}).map(([id, label]) => ({ id, label, href: `${hrefs.approvals}/${id}` }));

export function InboxPage({ waiting, tab }: { waiting: Inbox; tab?: string }) {
  const state = tabs.find(({ id }) => id === tab)?.id ?? "waiting";
  const waits = state === "waiting";
  const settled: Inbox = useLoad(waits ? undefined : `/approvals?state=${state}`, { everyMs: 10_000 });
  useEffect(() => void (waits && waiting.reload()), [waits]);
  const empty = (
    <Empty title={waits ? "Nothing is waiting" : `No ${state} calls`}>
      {waits && <p>A call that a project’s policy asks about waits here, even while no browser is open.</p>}
    </Empty>
  );
  const cards = (approvals: InboxItem[]) =>
    approvals
      .toSorted((one, other) => one.asked.localeCompare(other.asked) * (waits ? 1 : -1))
      .map((approval, place) => <ApprovalCard key={approval.id} {...{ approval, place }} />);
  return (
    <>
      <PageHead
        title="Approvals"
        below="An approval allows one exact call, once. The records name who gave it."
      />
      <Tabs label="State" tabs={tabs} current={state} />
      <Loaded from={waits ? waiting : settled}>
        {({ approvals }) => (approvals.length > 0 ? <div class="stack">{cards(approvals)}</div> : empty)}
      </Loaded>
    </>
  );
}
