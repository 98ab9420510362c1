import * as z from "zod";
import { createIntake } from "../../runtime/hosting/projects/intake.ts";
import type { RunJob } from "../../runtime/hosting/projects/jobs.ts";
import {
  choicesSchema,
  newProjectSchema,
  policySchema,
  projectSchema,
} from "../../runtime/hosting/projects/shapes.ts";
import { createChores } from "../chores/index.ts";
import { type Api, route } from "../route.ts";
import { addFileRoutes } from "./files.ts";
import { addMemoryRoutes } from "./memory.ts";

const tag = "projects";
const clonesAtOnce = 2;

export function addProjectRoutes(api: Api): void {
  const { projects } = api.hosting;
  const intake = createIntake(
    api.hosting,
    projects,
    api.chore as RunJob,
    createChores(clonesAtOnce) as RunJob,
  );
  intake.beginImports();

  route(
    api,
    "GET /projects",
    { tag, summary: "Your projects", needs: "see", gives: z.object({ projects: z.array(projectSchema) }) },
    ({ caller }) => ({ projects: projects.list(caller) }),
  );
  route(
    api,
    "POST /projects",
    {
      tag,
      summary: "Create a project, empty or from a git URL. A clone goes on while its state is importing",
      ...{ needs: "work", body: newProjectSchema, gives: projectSchema, status: 201 },
    },
    ({ caller, body }) => {
      const project = projects.create(caller, body);
      if (body.git) intake.beginImports(project.name);
      return project;
    },
  );
  route(
    api,
    "GET /projects/{project}",
    { tag, summary: "One project", needs: "see", gives: projectSchema },
    ({ caller, params }) => projects.measured(caller, params.project),
  );
  route(
    api,
    "PATCH /projects/{project}",
    {
      tag,
      summary: "Replace its ceiling, approvers or quota. A new ceiling stops its live runs",
      ...{ needs: "operate", body: policySchema.partial(), gives: projectSchema },
    },
    ({ caller, params, body }) => projects.setPolicy(caller, params.project, body),
  );
  route(
    api,
    "GET /projects/{project}/choices",
    { tag, summary: "What a run in it may name", needs: "work", gives: choicesSchema },
    ({ caller, params }) => projects.choicesFor(projects.get(caller, params.project)),
  );
  route(
    api,
    "DELETE /projects/{project}",
    { tag, summary: "Delete a project and its runs, which the ledger then lists", needs: "operate" },
    ({ caller, params }) => api.retention.deleteProject(caller, params.project),
  );
  addFileRoutes(api, intake);
  addMemoryRoutes(api);
}
