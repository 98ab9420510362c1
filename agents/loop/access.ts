/** Matches what a tool wants to the handle that fits it best. It decides nothing: the kernel does. */
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import { covers, findCover } from "../../sdk/targets/index.ts";
import { contains } from "../../sdk/targets/path.ts";
import type { Handle, ProcessContext, Stream } from "../../sdk/types.ts";
import { kindOf, type Places, readOps, type ToolName, toolNeeds } from "./interface.ts";

/** A refusal, with the grant that would have prevented it. */
export class Refusal extends NucleusError {
  readonly missing: string;

  constructor(error: unknown, missing: string, inOtherWords?: string) {
    const { code, message } = failureOf(error);
    super(code, inOtherWords ?? message);
    this.missing = missing;
  }
}

export const missingOf = (error: unknown): string | undefined =>
  error instanceof Error && "missing" in error ? String(error.missing) : undefined;

/** Gives a refusal of `call` the name of the grant that it lacked. */
export const refusing = <Value>(missing: string, call: Promise<Value>, inOtherWords?: string) =>
  call.catch((error) => {
    const isRefusal = ["denied", "revoked", "expired", "bad_handle"].includes(failureOf(error).code);
    throw isRefusal && !missingOf(error) ? new Refusal(error, missing, inOtherWords) : error;
  });

/** By hand, since an isolate has no `node:path`. */
function resolved(folder: string, path: string): string {
  const segments: string[] = [];
  for (const segment of `${path.startsWith("/") ? "" : folder}/${path}`.split("/")) {
    if (segment === "..") segments.pop();
    else if (segment !== "" && segment !== ".") segments.push(segment);
  }
  return `/${segments.join("/")}`;
}

/** The target that names `path` in a service with that `root`. */
export const below = (root: string, path: string) => path.slice(root.length).replace(/^\//, "") || ".";

export interface Located {
  handle: Handle;
  target: string;
  root: string;
  allowed: boolean;
}

export type Access = ReturnType<typeof createAccess>;

export function createAccess(process: ProcessContext, places: Places) {
  const watched = new WeakSet<Handle>();
  const dead = new WeakSet<Handle>();
  let replacements = 0;
  let changes = 0;
  const all = () => Object.values(process.handles);
  const live = () => all().filter((handle) => !dead.has(handle));
  const ofKind = (kind: string, among = live()) => among.filter((handle) => kindOf(handle, places) === kind);

  const absolute = (path: string) => resolved(places.project, path);
  const shown = (path: string) =>
    contains(places.project, absolute(path)) ? below(places.project, absolute(path)) : absolute(path);

  /** Failing one that allows it, the nearest: its refusal is then the kernel's, and on the record. */
  function locate(path: string, op: string): Located {
    const whole = absolute(path);
    const ranked = ofKind("files", all()).map((handle) => {
      const root = places.roots[handle.service] ?? "/";
      const inside = contains(root, whole);
      const target = inside ? below(root, whole) : whole;
      const cover = inside ? findCover("path", handle.scope, target) : undefined;
      const partly = inside && handle.scope.some((entry) => covers("path", target, entry));
      const shows = cover !== undefined && !findCover("path", handle.except, target);
      const can = handle.ops.includes(op);
      const allowed = shows && can && !dead.has(handle);
      const fit = [
        allowed,
        shows && can,
        cover !== undefined || partly,
        !dead.has(handle),
        can,
        root === places.project,
      ];
      const merit = fit.reduce((sum, holds) => sum * 2 + Number(holds), 0);
      const depth = allowed ? resolved(root, cover ?? ".").length : 0;
      return { handle, target, root, allowed, merit, depth };
    });
    // The narrowest grant wins, such as one for .git. After it, the one that can do least.
    ranked.sort(
      (a, b) =>
        Number(b.allowed) - Number(a.allowed) ||
        b.depth - a.depth ||
        b.merit - a.merit ||
        a.handle.ops.length - b.handle.ops.length,
    );
    return ranked[0] ?? { handle: process.handle("files"), target: whole, root: "/", allowed: false };
  }

  /** Gives a refusal of `use` the name of the grant that it lacked. */
  function at<Value>(path: string, op: string, use: (located: Located) => Promise<Value>) {
    const located = locate(path, op);
    // Small models guess at the project's place, and need to be told where it is.
    const astray = located.target.startsWith("/")
      ? `${located.target} is outside the project, ${places.project}. If you meant a file of the project, give its relative path`
      : undefined;
    return refusing(`${readOps.includes(op) ? "read" : "write"} ${shown(path)}`, use(located), astray);
  }

  const service = (kind: string) => ofKind(kind)[0] ?? ofKind(kind, all())[0] ?? process.handle(kind);

  return {
    ...places,
    /** The background jobs that are running. */
    jobs: new Set<Stream<unknown, unknown>>(),
    all,
    live,
    /** Live ones, or with `among` any. */
    ofKind,
    absolute,
    shown,
    locate,
    at,
    service,
    files: () => ofKind("files"),
    file: <Value>(op: string, path: string, args?: unknown, signal?: AbortSignal) =>
      at(path, op, async ({ handle, target }) => {
        const value = await handle.call<Value>(op, target, args, signal && { signal });
        if ((op === "write" || op === "edit") && handle.scope.includes(target)) replacements++;
        return value;
      }),
    /** How often a file that is granted by itself has been replaced. A running command loses its mount of it then. */
    replacements: () => replacements,
    using: <Value>(kind: string, use: (handle: Handle) => Promise<Value>) =>
      refusing(service(kind).name, use(service(kind))),
    offers: (tool: ToolName): boolean =>
      Object.entries(toolNeeds[tool]).every(([kind, op]) =>
        ofKind(kind).some(
          ({ ops, delegate }) =>
            (ops.includes(op) || (op === "write" && ops.includes("create"))) &&
            (tool !== "spawn" || delegate > 0),
        ),
      ),
    /** Takes note of the handles that have been granted since it was last called. Gives how many have come or gone. */
    async refresh(): Promise<number> {
      const fresh = all().filter((handle) => !watched.has(handle));
      for (const handle of fresh) {
        watched.add(handle);
        changes++;
        void process.revoked(handle.name).then(() => {
          dead.add(handle);
          changes++;
        });
      }
      if (fresh.length > 0) await new Promise((resolve) => setTimeout(resolve));
      return changes;
    },
  };
}
