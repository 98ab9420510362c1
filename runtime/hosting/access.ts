/** Who may do what. Every route names one of these actions. */
import { Refusal } from "./refusal.ts";
import type { Caller, Role } from "./shapes.ts";

const allowed = {
  /** Lists of projects and runs, without what is in them, and sealed records as they are shown. */
  see: ["operator", "member", "reviewer"],
  /** Files, runs, events, memory, approvals and revocations. */
  work: ["operator", "member"],
  /** Records with nothing masked, and the ledger. */
  review: ["operator", "reviewer"],
  operate: ["operator"],
  /** The metrics, which name no person, project or run. */
  measure: ["operator", "monitor"],
} satisfies Record<string, Role[]>;

export type Action = keyof typeof allowed;

export const rolesFor = (action: Action): Role[] => allowed[action];

export const may = ({ role }: Caller, action: Action): boolean => rolesFor(action).includes(role);

export function requireAction(caller: Caller, action: Action): void {
  if (!may(caller, action))
    throw new Refusal(
      "forbidden",
      `this is for the role ${allowed[action].join(" or ")}, and yours is ${caller.role}.`,
    );
}

export const reachesAll = ({ role, projects }: Caller): boolean =>
  role === "operator" || projects.includes("*");
export const reaches = (caller: Caller, project: string): boolean =>
  reachesAll(caller) || caller.projects.includes(project);
