/** One project, and its tabs. */
import type { Project } from "../../../runtime/hosting/projects/shapes.ts";
import { path } from "../api.ts";
import { bytes } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { hrefs, type Route } from "../routes.ts";
import { RunList } from "../run-list.tsx";
import { StartRun } from "../runs/index.tsx";
import { Badge, Empty, Failure, Loaded, PageHead, Tabs } from "../ui/index.ts";
import { Changes } from "./changes.tsx";
import { FileView } from "./file.tsx";
import { Folder } from "./folder.tsx";
import { Memory } from "./memory.tsx";
import { PolicyTab } from "./policy.tsx";

const labels = { runs: "Runs", files: "Files", changes: "Changes", memory: "Memory", policy: "Policy" };

const Runs = ({ project }: { project: string }) => (
  <>
    <StartRun project={project} />
    <section class="stack">
      <h2>Runs</h2>
      <RunList
        project={project}
        hrefOf={hrefs.run}
        empty={<p class="quiet">None yet. Start the first above.</p>}
      />
    </section>
  </>
);

export function ProjectPage({ name, route }: { name: string; route: Route }) {
  const loading = useLoad<Project>(path`/projects/${name}`, {
    everyMs: (project) => (project?.state === "importing" ? 1000 : 10_000),
  });
  const { value: project, reload } = loading;
  const tabs = Object.entries(labels).map(([id, label]) => ({ id, label, href: hrefs.project(name, id) }));
  const tab = tabs.find(({ id }) => id === route.parts[2])?.id ?? "runs";
  const [file, folder] = [route.query.get("file"), route.query.get("folder") ?? ""];

  function contents(loaded: Project) {
    if (tab === "policy") return <PolicyTab project={loaded} onChanged={reload} />;
    if (loaded.state === "importing")
      return (
        <Empty title="Cloning the repository">
          <Badge tone="live">importing</Badge>
          <p>Its files will show here. The clone goes on if you leave.</p>
        </Empty>
      );
    if (tab === "changes") return <Changes project={name} />;
    if (tab === "memory") return <Memory project={name} />;
    if (tab === "runs") return <Runs project={name} />;
    if (file) return <FileView key={file} project={name} file={file} />;
    return <Folder key={folder} project={name} folder={folder} onChanged={reload} />;
  }

  const facts = project && (
    <p class="meta">
      <span>Created by {project.createdBy}</span>
      <span>
        {bytes(project.usedBytes)} of {bytes(project.quotaBytes)}
      </span>
      {project.ceiling.readOnly && <span>Agents may only read</span>}
    </p>
  );
  return (
    <>
      <div class="stack">
        <PageHead title={project?.name ?? "Project"} below={facts} />
        {project && <Tabs label="Project" tabs={tabs} current={tab} />}
      </div>
      <Failure error={project?.importError && `The clone failed: ${project.importError}`} />
      {project && project.usedBytes > project.quotaBytes && (
        <p class="notice warn">This project is over its quota. Delete files, or ask an operator for more.</p>
      )}
      <Loaded from={loading}>{contents}</Loaded>
    </>
  );
}
