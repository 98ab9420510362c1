/** The file handles of each kind of agent, and of a check. */
import { readOps } from "../../agents/loop/interface.ts";
import type { Grants, Handle } from "../../sdk/types.ts";
import { own, type QuorumPlan } from "./plan.ts";
import { checksFolder } from "./tree.ts";

export type Loans = ReturnType<typeof createLoans>;

export function createLoans({ project, scratch }: QuorumPlan, handles: Handle[]) {
  /** What the settings grant outside the project is only read, since no digest covers it. */
  function outside(...hidden: string[]): Grants {
    const except = hidden.map((path) => path.slice(1));
    const named = handles.filter(({ name }) => /^path-\d+$/.test(name));
    return Object.fromEntries(named.map((from) => [from.name, { from, ops: readOps, except }]));
  }
  const reading: Grants = { read: { from: "read" }, ...outside(scratch) };

  return {
    reading,
    writing: (scope: string[], except: string[]): Grants => ({
      ...reading,
      write: { from: "write", scope, except },
    }),
    /** Nothing of the project itself, and the lead's files only to read. */
    inCopy(folder: string, writer = "write", reader = "read"): Grants {
      const scope = [folder.slice(1)];
      return {
        [writer]: { from: own.copies, scope, except: [`${scope[0]}/${checksFolder}`] },
        [reader]: { from: own.copies, scope, ops: readOps },
        ...outside(scratch, project),
      };
    },
    hosts: Object.fromEntries(
      handles.filter(({ ops }) => ops.includes("connect")).map((handle) => [handle.name, handle]),
    ),
  };
}
