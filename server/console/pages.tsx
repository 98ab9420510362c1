/** Which page a route shows. */
import type { Project } from "../../runtime/hosting/projects/shapes.ts";
import type { InboxItem } from "../../runtime/hosting/runs/shapes.ts";
import type { Loading } from "./hooks.ts";
import { hrefs, type Route } from "./routes.ts";
import { RunPage, StartRun } from "./runs/index.tsx";
import { Empty } from "./ui/index.ts";

export interface PageProps {
  route: Route;
  /** What the navigation has loaded already. */
  projects: Loading<{ projects: Project[] }>;
  inbox: Loading<{ approvals: InboxItem[] }>;
}

export function Page({ route }: PageProps) {
  const [section, name] = route.parts;
  if (section === "runs" && name) return <RunPage run={name} />;
  if (section === "projects" && name) return <StartRun project={name} />;
  return (
    <Empty title="There is no such page">
      <a href={hrefs.home}>Go to the start</a>
    </Empty>
  );
}
