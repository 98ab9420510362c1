/** Cuts handles on files down to what an exploration needs of them. */
import { relative } from "node:path";
import { type Places, readOps } from "../../agents/loop/interface.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { findCover } from "../../sdk/targets/index.ts";
import type { Grants, Handle, Narrowing } from "../../sdk/types.ts";
import { contains } from "../places.ts";

export type Reach = ReturnType<typeof reachOf>;

/** `shared` are the handles that the members may read through. `own` are for the problem and the folder alone. */
export function reachOf({ roots }: Places, shared: Handle[], own: Handle[]) {
  const targetIn = ({ service }: Handle, path: string) => {
    const root = roots[service];
    return root !== undefined && contains(root, path) ? relative(root, path) || "." : undefined;
  };

  function find(path: string, op: string): { from: Handle; target: string } | undefined {
    for (const from of [...own, ...shared]) {
      const target = targetIn(from, path);
      const covers =
        target && findCover("path", from.scope, target) && !findCover("path", from.except, target);
      if (covers && from.ops.includes(op)) return { from, target };
    }
    return undefined;
  }

  function at(path: string, op: "read" | "write") {
    const found = find(path, op);
    if (!found) throw new NucleusError("denied", `no grant allows it to ${op} ${path}`);
    return found;
  }

  return {
    at,
    canRead: (path: string) => find(path, "read") !== undefined,
    /** That path, and nothing else. */
    only(path: string, op: "read" | "write"): Narrowing {
      const { from, target } = at(path, op);
      return { from, scope: [target], ops: op === "read" ? readOps : undefined };
    },
    /** All that is shared, read-only, apart from `hidden`. */
    readingAllBut: (hidden: string): Grants =>
      Object.fromEntries(
        shared
          .filter(({ service }) => Object.hasOwn(roots, service))
          .map((from) => {
            const except = targetIn(from, hidden);
            return [from.name, { from, ops: readOps, except: except ? [except] : [] }];
          }),
      ),
  };
}
