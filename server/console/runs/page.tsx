/** One run, of any kind. */
import type { ComponentType } from "preact";
import type { Kind, RunDetail } from "../../../runtime/hosting/runs/shapes.ts";
import { AuditView } from "../audit/view.tsx";
import { hrefs, useRoute } from "../routes.ts";
import { Failure, Loaded, Tabs } from "../ui/index.ts";
import { WaitingApprovals } from "./approvals.tsx";
import { Aside } from "./aside.tsx";
import { Details } from "./details.tsx";
import { RunHead } from "./head.tsx";
import { Ask } from "./kinds/ask.tsx";
import { Chat } from "./kinds/chat.tsx";
import { Prove } from "./kinds/prove.tsx";
import { Quorum } from "./kinds/quorum.tsx";
import { Ultramath } from "./kinds/ultramath.tsx";
import { Markdown } from "./markdown/index.tsx";
import { Fold, Listing } from "./parts.tsx";
import { Processes } from "./processes.tsx";
import { useRun, type Watched } from "./watch.ts";

const views: Record<Kind, [label: string, ComponentType<Watched>]> = {
  chat: ["Conversation", Chat],
  ask: ["Answer", Ask],
  prove: ["Proof", Prove],
  ultramath: ["Board", Ultramath],
  quorum: ["Checks", Quorum],
};

/** What was asked, if the title is only the start of it. */
function Posed({ run: { request, title } }: { run: RunDetail }) {
  if (request?.kind === "prove" && request.source) {
    const { source } = request;
    return <Fold summary="In full">{() => <Listing text={source} />}</Fold>;
  }
  const { question, problem, task } = { question: "", problem: "", task: "", ...request };
  const text = question || problem || task;
  if (!text || (text.trim() === title && title.length <= 160)) return null;
  return <Fold summary="In full">{() => <Markdown text={text} />}</Fold>;
}

function Tabbed(watched: Watched) {
  const { run } = watched;
  const [label, View] = views[run.kind];
  const labels = { "": label, processes: "Processes", details: "Details", audit: "Audit" };
  const named = useRoute().parts[2] ?? "";
  const current = Object.hasOwn(labels, named) ? named : "";
  const tabs = Object.entries(labels).map(([id, label]) => ({ id, label, href: hrefs.run(run.id, id) }));
  return (
    <>
      <Tabs label="Views of the run" {...{ tabs, current }} />
      {/* It stays, so that a draft outlives a look at another tab. */}
      <div class="run-work" hidden={current !== ""}>
        {run.kind === "chat" ? (
          <View {...watched} />
        ) : (
          <div class="stack loose">
            <WaitingApprovals {...watched} />
            <Posed run={run} />
            <View {...watched} />
          </div>
        )}
        <Aside {...watched} />
      </div>
      {current !== "" && (
        <div class="stack loose">
          {current === "processes" && <Processes {...watched} />}
          {current === "details" && <Details {...watched} />}
          {current === "audit" && <AuditView run={run.id} />}
        </div>
      )}
    </>
  );
}

function Run({ id }: { id: string }) {
  const { detail, story, lost, error, reconnect } = useRun(id);
  const { reload } = detail;
  return (
    <div class="run">
      <Loaded from={detail}>
        {(run) => (
          <>
            <RunHead {...{ run, story, reload }} />
            <Failure error={error} retry={reconnect} />
            {lost && !detail.error && (
              <p class="notice warn" role="status">
                The connection was lost. Trying again…
              </p>
            )}
            <Tabbed {...{ run, story, reload }} />
          </>
        )}
      </Loaded>
    </div>
  );
}

export const RunPage = ({ run }: { run: string }) => <Run key={run} id={run} />;
