/** Pieces that the compositions around Lean and the math service share. */
import { relative } from "node:path";
import type { RootGrant } from "../kernel/core/policy.ts";

/** For a files service whose root is `/`. */
export const readOnly = (service: string, folders: string[]): RootGrant => ({
  service,
  ops: ["read", "list"],
  scope: folders.map((folder) => relative("/", folder)),
});

/** The front itself is the one program, and holds `grants`. */
export const attendedBy = (name: string, grants: Record<string, RootGrant>) => ({
  programs: { [name]: { use: "conversation", project: "/", roots: {} } },
  start: [{ program: name, grants }],
});
