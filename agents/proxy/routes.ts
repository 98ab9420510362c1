/** Chooses the handle that fits a connection best. Failing one that allows it the nearest, so that the refusal is recorded. */
import { findCover, normaliseTarget } from "../../sdk/targets/index.ts";
import type { Handle } from "../../sdk/types.ts";

export interface Route {
  handle: Handle;
  target: string;
}

/** Of a scope entry. */
export const hostOf = (pattern: string): string =>
  /^(?:https?:\/\/)?(\[.*?\]|[^/:]*)/.exec(pattern)?.[1] ?? "";
const originOf = (pattern: string) => pattern.replace(/(?<=[^/])\/(?!\/).*/, "");

function normalised(url: string): string | undefined {
  try {
    return normaliseTarget("url", url);
  } catch {
    return undefined;
  }
}

/** A tunnel is to a host and a port, which may speak either scheme. The likelier comes first. */
function originsOf({ hostname, port, protocol }: URL): string[] {
  const number = port || (protocol === "http:" ? "80" : "443");
  const schemes = protocol === "http:" ? ["http", "https"] : ["https", "http"];
  return schemes.map(
    (scheme) => normalised(`${scheme}://${hostname}:${number}`) ?? `${scheme}://${hostname}:${number}`,
  );
}

export type Router = ReturnType<typeof createRouter>;

export function createRouter(handles: Handle[]) {
  /** Those whose budget is used up. They are tried last. */
  const spent = new WeakSet<Handle>();

  function best(op: string, targets: string[], leftOut: (handle: Handle) => unknown): Route {
    const ranked = targets.flatMap((target) =>
      handles.map((handle) => {
        const covers = findCover("url", handle.scope, target) !== undefined;
        const allowed = covers && handle.ops.includes(op) && !leftOut(handle);
        const near = findCover("url", handle.scope.map(originOf), target) !== undefined;
        const fit = [allowed, !spent.has(handle), covers, near];
        return { handle, target, merit: fit.reduce((sum, holds) => sum * 2 + Number(holds), 0) };
      }),
    );
    return ranked.reduce((chosen, next) => (next.merit > chosen.merit ? next : chosen));
  }

  /** For a call whose paths cannot be checked, any `except` on its host and port is in the way. */
  const carved = (url: URL) => (handle: Handle) =>
    originsOf(url).some((origin) => findCover("url", handle.except.map(originOf), origin));

  return {
    tunnel: (url: URL): Route => best("connect", originsOf(url), carved(url)),
    /** A path that no target can spell, as with npm's `@scope%2fname`, travels beside its origin. */
    request(url: URL): Route & { path?: string } {
      const target = normalised(url.origin + url.pathname);
      if (target) return best("request", [target], ({ except }) => findCover("url", except, target));
      return { ...best("request", [`${url.origin}/`], carved(url)), path: url.pathname };
    },
    markSpent: (handle: Handle): void => void spent.add(handle),
  };
}
