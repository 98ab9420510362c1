/** Where a question goes that names no project. */
import type { Projects } from "../projects/index.ts";
import type { Caller } from "../shapes.ts";

/** The token's sole project, or else its own, which is made on first use. Also gives the caller who then reaches it. */
export function homeOf(projects: Projects, caller: Caller): { project: string; caller: Caller } {
  const reached = projects.list(caller);
  const [sole] =
    caller.projects.length === 1 ? reached.filter(({ name }) => name === caller.projects[0]) : [];
  if (sole) return { project: sole.name, caller };
  const name = `personal-${caller.id}`;
  // If another person took the name first, creating it is refused, and they get to read nothing.
  if (!reached.some((project) => project.name === name && project.createdBy === caller.person))
    projects.create(caller, { name });
  return { project: name, caller: { ...caller, projects: [...caller.projects, name] } };
}
