/** Every run that the person may see, each leading to its records. It is a reviewer's home. */
import { useState } from "preact/hooks";
import type { Project } from "../../../runtime/hosting/projects/shapes.ts";
import { kindNames } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { hrefs } from "../routes.ts";
import { RunList } from "../run-list.tsx";
import { Empty, PageHead } from "../ui/index.ts";

export function RecordsPage() {
  const projects = useLoad<{ projects: Project[] }>("/projects").value?.projects ?? [];
  const [project, setProject] = useState("");
  const [kind, setKind] = useState("");
  const empty = (
    <Empty title={project || kind ? "No run matches" : "No runs yet"}>
      <p>Each run is listed here from its start, and its records can be read once they are sealed.</p>
    </Empty>
  );
  return (
    <>
      <PageHead title="Records" below="Each call of each run, as the kernel wrote it down and sealed it.">
        <select aria-label="Project" onChange={(event) => setProject(event.currentTarget.value)}>
          <option value="">All projects</option>
          {projects.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <select aria-label="Kind" onChange={(event) => setKind(event.currentTarget.value)}>
          <option value="">All kinds</option>
          {Object.entries(kindNames).map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
      </PageHead>
      <RunList key={`${project} ${kind}`} {...{ project, kind, empty }} hrefOf={hrefs.audit} />
    </>
  );
}
