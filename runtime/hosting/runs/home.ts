/** Where a question goes that names no project. */
import type { Projects } from "../projects/index.ts";
import type { Caller } from "../shapes.ts";

/** The token's sole project, or else its own, which is made on first use. */
export async function homeOf(projects: Projects, caller: Caller): Promise<string> {
  const reached = projects.list(caller);
  const [sole] =
    caller.projects.length === 1 ? reached.filter(({ name }) => name === caller.projects[0]) : [];
  if (sole) return sole.name;
  const name = `personal-${caller.id}`;
  // If another person took the name first, creating it is refused, and they get to read nothing.
  if (!reached.some((project) => project.name === name && project.createdBy === caller.person))
    await projects.create(caller, { name });
  return name;
}
