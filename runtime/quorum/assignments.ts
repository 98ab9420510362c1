/** Who may write which paths. The kernel holds an implementer to them, and this keeps them apart. */
import { lstatSync, rmdirSync, unlinkSync } from "node:fs";
import { dirname, isAbsolute, join, normalize, relative } from "node:path";
import { NucleusError } from "../../sdk/errors.ts";
import { covers } from "../../sdk/targets/index.ts";
import type { Handle } from "../../sdk/types.ts";
import { realPath } from "../places.ts";
import { bytecodeFolder } from "./tree.ts";

export interface Claim {
  name: string;
  /** As the lead wrote them. */
  paths: string[];
}

interface Lease {
  name: string;
  scope: string[];
}

const closedNames = [".git", "node_modules", bytecodeFolder];
const within = (outer: string, inner: string) => covers("path", outer, inner);
const overlap = (a: string, b: string) => within(a, b) || within(b, a);

export type Assignments = ReturnType<typeof createAssignments>;

/** Nobody writes the `fixed` paths. `write` is the front's handle on the project. */
export function createAssignments(project: string, fixed: string[], write: Pick<Handle, "call" | "except">) {
  const leases = new Map<string, Lease>();
  const everAssigned = new Set<string>();
  /** What was made so that a shell could mount it, with its time then. */
  const placeholders = new Map<string, bigint | undefined>();
  const statsOf = (path: string) => lstatSync(join(project, path), { bigint: true, throwIfNoEntry: false });
  const isDirect = (path: string) => realPath(join(project, path)) === join(project, path);

  function targetOf(written: string): string {
    const refuse = (why: string) => new NucleusError("invalid", `${written} cannot be assigned: ${why}`);
    const path = normalize(isAbsolute(written) ? relative(project, written) : written).replace(/\/$/, "");
    const segments = path.split("/");
    if (/[*?\0]/.test(path)) throw refuse("name a file or a folder, and no pattern");
    if (segments.includes("..")) throw refuse("it is outside the project");
    const closed = [...write.except, ...fixed].some((entry) => within(entry, path));
    if (closed || segments.some((name) => closedNames.includes(name.toLowerCase())))
      throw refuse("no agent may change it");
    for (let depth = 1; depth <= segments.length; depth++) {
      const part = segments.slice(0, depth).join("/");
      const stats = statsOf(part);
      if (stats?.isSymbolicLink()) throw refuse(`${part} is a link. Name the path that it leads to`);
      if (stats && depth < segments.length && !stats.isDirectory()) throw refuse(`${part} is no folder`);
    }
    return path;
  }

  function requireApart({ name, scope }: Lease, others: Lease[]): void {
    for (const other of others)
      for (const path of scope) {
        const held = other.scope.find((entry) => overlap(entry, path));
        if (held)
          throw new NucleusError("exists", `${path} (for ${name}) overlaps ${held}, which ${other.name} has`);
      }
  }

  async function make(path: string, isFolder: boolean, signal: AbortSignal): Promise<void> {
    if (statsOf(path)) return;
    await make(dirname(path), true, signal);
    // Another implementer's path may need the same folder.
    await write
      .call(isFolder ? "mkdir" : "create", path, isFolder ? {} : { text: "" }, { signal })
      .catch((error) => {
        if (error.code !== "exists") throw error;
      });
    placeholders.set(path, isFolder ? undefined : statsOf(path)?.mtimeNs);
  }

  /** Takes away the placeholders that nobody has used, and that nobody can write any more. */
  function sweep(): void {
    const held = [...leases.values()].flatMap(({ scope }) => scope);
    for (const [path, madeAt] of [...placeholders].sort(([a], [b]) => b.length - a.length)) {
      if (held.some((entry) => overlap(entry, path))) continue;
      placeholders.delete(path);
      try {
        const stats = isDirect(path) ? statsOf(path) : undefined;
        if (stats?.isDirectory()) rmdirSync(join(project, path));
        else if (stats?.size === 0n && stats.mtimeNs === madeAt) unlinkSync(join(project, path));
      } catch {
        // It holds something now.
      }
    }
  }

  return {
    holders: () => [...leases.keys()],
    /** Whether an implementer could have written it. */
    wasOpen: (path: string) =>
      [...everAssigned].some((entry) => within(entry, path)) && !fixed.some((entry) => within(entry, path)),
    /** All of them, or none. Two claims may share a path only if they are in different steps. */
    reserve(steps: Claim[][]): void {
      const wanted = steps.map((claims) =>
        claims.map(({ name, paths }) => ({ name, scope: paths.map(targetOf) })),
      );
      for (const step of wanted)
        for (const [index, lease] of step.entries())
          requireApart(lease, [...leases.values(), ...step.slice(0, index)]);
      for (const lease of wanted.flat()) leases.set(lease.name, lease);
    },
    /** Gives the terms of its loan. A command cannot mount what does not exist, so that is made first. */
    async open({ paths }: Claim, signal: AbortSignal): Promise<{ scope: string[]; except: string[] }> {
      // An earlier step may have put a link there.
      const scope = paths.map(targetOf);
      for (const [index, path] of scope.entries()) {
        everAssigned.add(path);
        const isFolder = paths[index]?.endsWith("/") || scope.some((other) => other.startsWith(`${path}/`));
        await make(path, isFolder, signal);
      }
      const inside = fixed.filter((entry) => scope.some((path) => within(path, entry)));
      // A command's handles can name only so many paths.
      return {
        scope,
        except: inside.filter((entry) => !inside.some((outer) => entry.startsWith(`${outer}/`))),
      };
    },
    /** Only once its loans are revoked. */
    release(name: string): void {
      leases.delete(name);
      sweep();
    },
  };
}
