/** An agent can make a link wherever it may write, and so choose what a path there names in a later run. */
import { dirname, join } from "node:path";
import { linkTarget } from "../config/misnamed.ts";
import { SetupError } from "../errors.ts";
import { contains, realPath, shown } from "../places.ts";

/** Linux follows no more. */
const mostLinks = 40;

/** Where each link lies that is followed on the way to `path`. */
export function linksOnTheWay(path: string): string[] {
  const links: string[] = [];
  const names = path.split("/");
  let reached = "/";
  for (let name = names.shift(); name !== undefined && links.length <= mostLinks; name = names.shift()) {
    reached = join(reached, name);
    const target = linkTarget(reached);
    if (target === undefined) continue;
    links.push(reached);
    reached = target.startsWith("/") ? "/" : dirname(reached);
    names.unshift(...target.split("/"));
  }
  return links;
}

/** The real path of an absolute one. Throws a `SetupError` if a link in a `writable` folder has a say in it. */
export function throughOwnLinks(path: string, writable: string[]): string {
  const real = realPath(path);
  const link = linksOnTheWay(path).find((place) => writable.some((folder) => contains(folder, place)));
  if (!link) return real;
  throw new SetupError(
    `${shown(link)} is a link that an agent could have made, so it cannot name a grant, a toolchain or skills. If you mean ${real}, write that.`,
  );
}
