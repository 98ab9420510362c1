/** Which page a route shows. */

import { may } from "../../runtime/hosting/access.ts";
import type { Project } from "../../runtime/hosting/projects/shapes.ts";
import { type Inbox, InboxPage } from "./approvals/inbox.tsx";
import { LedgerPage } from "./audit/ledger.tsx";
import { RecordsPage } from "./audit/records.tsx";
import { AuditPage } from "./audit/view.tsx";
import { type Loading, useSession } from "./hooks.ts";
import { HomePage } from "./projects/home.tsx";
import { ProjectPage } from "./projects/page.tsx";
import { hrefs, type Route } from "./routes.ts";
import { RunPage } from "./runs/index.tsx";
import { Empty, PageHead } from "./ui/index.ts";

export interface PageProps {
  route: Route;
  /** What the navigation has loaded already. */
  projects: Loading<{ projects: Project[] }>;
  inbox: Inbox;
}

export function Page({ route, projects, inbox }: PageProps) {
  const { me } = useSession();
  const [section, name] = route.parts;
  const works = may(me, "work");
  if (section === undefined) return works ? <HomePage projects={projects} /> : <RecordsPage />;
  if (section === "records") return name ? <AuditPage run={name} /> : <RecordsPage />;
  if (section === "runs" && name) return works ? <RunPage run={name} /> : <AuditPage run={name} />;
  if (section === "projects" && name && works) return <ProjectPage {...{ name, route }} />;
  if (section === "approvals" && works) return <InboxPage waiting={inbox} tab={name} />;
  if (section === "ledger" && may(me, "review")) return <LedgerPage />;
  return (
    <>
      <PageHead title="No such page" />
      <Empty title={`There is nothing here for a${me.role === "operator" ? "n" : ""} ${me.role}`}>
        <a href={hrefs.home}>Go to the start</a>
      </Empty>
    </>
  );
}
