import { newProjectSchema, projectSchema } from "../../runtime/hosting/projects/shapes.ts";
import { type Api, route } from "../route.ts";

const tag = "projects";

export function addProjectRoutes(api: Api): void {
  const { projects } = api.hosting;
  route(
    api,
    "POST /projects",
    {
      tag,
      summary: "Create a project",
      needs: "work",
      body: newProjectSchema,
      gives: projectSchema,
      status: 201,
    },
    ({ caller, body }) => projects.create(caller, body),
  );
  route(
    api,
    "GET /projects/{project}",
    { tag, summary: "One project", needs: "see", gives: projectSchema },
    ({ caller, params }) => projects.get(caller, params.project),
  );
}
