import type { CallContext, Handle } from "./types.ts";

/** Without the caller's loans: for what outlives the call, answers other callers, or is trusted with a key. */
export const ownHandles = ({ handles, lent }: CallContext): Record<string, Handle> =>
  Object.fromEntries(Object.entries(handles).filter(([name, handle]) => lent[name] !== handle));
