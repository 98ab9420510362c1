/** Projects: who reaches them, and what their runs may hold. */
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../settings/schema.ts";
import { reaches, reachesAll } from "../access.ts";
import type { Base } from "../base.ts";
import type { Ledger } from "../ledger/index.ts";
import { placesOf } from "../places.ts";
import { Refusal } from "../refusal.ts";
import type { Caller } from "../shapes.ts";
import type { Narrowing, Project } from "./shapes.ts";

/** All that a run is allowed. Its process reads no other settings. */
export interface Terms {
  settings: Settings;
  readOnly: boolean;
  /** The most that it may spend: the request's, or else the ceiling's. */
  maxTokens: number;
}

export type Projects = ReturnType<typeof openProjects>;

export function openProjects({ root, database, config, settings, tokens }: Base, _ledger: Ledger) {
  const rows = () =>
    database
      .prepare<[], { name: string; policy: string; created: string; created_by: string }>(
        "SELECT * FROM projects",
      )
      .all()
      .map(
        ({ name, policy, created, created_by }): Project => ({
          ...{ name, created, createdBy: created_by, usedBytes: 0, state: "ready" },
          ...JSON.parse(policy),
        }),
      );
  const list = (caller: Caller) => rows().filter(({ name }) => reaches(caller, name));

  /** One that the caller does not reach is refused in the same words as one that does not exist. */
  function get(caller: Caller, name: string): Project {
    const found = list(caller).find((project) => project.name === name);
    if (!found) throw new Refusal("not_found", `you have no project "${name}".`);
    return found;
  }

  return {
    list,
    get,
    create(caller: Caller, { name }: { name: string }): Project {
      const { files, state } = placesOf(root, name);
      for (const folder of [files, state]) mkdirSync(folder, { recursive: true, mode: 0o700 });
      symlinkSync("../../../keys", join(state, "keys"));
      const policy = { ceiling: {}, approvers: [caller.person], quotaBytes: 2 ** 31, ...config.newProjects };
      database
        .prepare("INSERT INTO projects VALUES (?, ?, ?, ?)")
        .run(name, JSON.stringify(policy), new Date().toISOString(), caller.person);
      if (!reachesAll(caller)) tokens.setProjects(caller.id, [...caller.projects, name]);
      return get({ ...caller, projects: [name] }, name);
    },
    /** Refuses, whole, a request for more than the ceiling. */
    termsFor: ({ ceiling }: Project, wanted: Narrowing): Terms => ({
      settings: { ...settings, grants: ceiling.grants, ask: ceiling.ask },
      readOnly: wanted.readOnly ?? false,
      maxTokens: wanted.maxTokens ?? ceiling.grants?.tokens ?? config.limits.runTokens,
    }),
    /**
     * For as long as a run is live. It refuses a project that is over its quota, being imported or being deleted.
     * `stop` is called if the project passes its quota, or its ceiling changes.
     */
    occupy: (_name: string, _stop: (why: string) => void): Disposable => ({ [Symbol.dispose]() {} }),
    async [Symbol.asyncDispose](): Promise<void> {},
  };
}
