/** A member's projects, and the latest runs in them. */
import { useEffect, useState } from "preact/hooks";
import type { Project } from "../../../runtime/hosting/projects/shapes.ts";
import { bytes } from "../format.ts";
import type { Loading } from "../hooks.ts";
import { hrefs } from "../routes.ts";
import { RunList } from "../run-list.tsx";
import { Badge, Button, Empty, Loaded, Meter, PageHead } from "../ui/index.ts";
import { CreateProject } from "./create.tsx";
import "./projects.css";

const ProjectCard = ({ name, state, usedBytes, quotaBytes, createdBy }: Project) => (
  <a class="card project-card" href={hrefs.project(name)}>
    <h2>{name}</h2>
    <p class="meta">
      <span>{createdBy}</span>
      {state === "importing" ? (
        <Badge tone="live">importing</Badge>
      ) : (
        <span>
          {bytes(usedBytes)} of {bytes(quotaBytes)}
        </span>
      )}
    </p>
    <Meter label="Disk quota used" value={usedBytes} max={quotaBytes} />
  </a>
);

export function HomePage({ projects }: { projects: Loading<{ projects: Project[] }> }) {
  const [creating, setCreating] = useState(false);
  useEffect(() => projects.value && projects.reload(), []);
  const empty = (
    <Empty title="No projects yet">
      <p>
        A project holds files, a memory, and the runs that work on them. Start a new one from nothing, from an
        upload or from a git repository.
      </p>
    </Empty>
  );
  const listed = (all: Project[]) => (
    <>
      <div class="project-cards">
        {all.map((project) => (
          <ProjectCard key={project.name} {...project} />
        ))}
      </div>
      <section class="stack">
        <h2>Latest runs</h2>
        <RunList
          size={10}
          hrefOf={hrefs.run}
          empty={<p class="quiet">None yet. Open a project to start one.</p>}
        />
      </section>
    </>
  );
  return (
    <>
      <PageHead title="Projects">
        <Button look="primary" onClick={() => setCreating(true)}>
          New project
        </Button>
      </PageHead>
      <Loaded from={projects}>{({ projects: all }) => (all.length > 0 ? listed(all) : empty)}</Loaded>
      {creating && <CreateProject onClose={() => setCreating(false)} />}
    </>
  );
}
