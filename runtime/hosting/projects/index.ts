/** Projects: who reaches them, and what their runs may hold. */
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { SetupError } from "../../errors.ts";
import type { Terms, Wanted } from "../../settings/ceiling.ts";
import { reaches, reachesAll } from "../access.ts";
import type { Base } from "../base.ts";
import { type ProjectPlaces, placesOf } from "../places.ts";
import { Refusal } from "../refusal.ts";
import type { Caller } from "../shapes.ts";
import { nameFaults, pathFaults } from "./ceilings.ts";
import { discard } from "./disk.ts";
import { layOut, setAside, sweep } from "./folders.ts";
import { createOccupants, type Stay } from "./occupants.ts";
import { anyProject } from "./paths.ts";
import { type Claim, openQuota } from "./quota.ts";
import { openRows } from "./rows.ts";
import type { Ceiling, NewProject, Policy, Project } from "./shapes.ts";
import { checkedSource } from "./source.ts";
import { choicesOf, termsOf } from "./terms.ts";

/** One piece of work on a project's folder. The project is not deleted while it lasts. */
export interface Visit extends Disposable {
  name: string;
  places: ProjectPlaces;
  /** The id of the one that asked for it. */
  token?: string;
  /** Aborts, with a `Refusal`, when the project is being deleted or the server stops. */
  signal: AbortSignal;
  claim: Claim;
  /** The server's own, which neither go into a project nor come out of one. */
  keys: string[];
  remeasure(): Promise<void>;
}

const usualQuotaBytes = 2 ** 31;
const watchMs = 1000;
/** Older than this, a measurement is taken again when somebody looks at the project. */
const staleMs = 10_000;

export type Projects = ReturnType<typeof openProjects>;

export function openProjects(base: Base) {
  const { root, database, config, settings, tokens, log } = base;
  const rows = openRows(database);
  const ending = new AbortController();
  const quota = openQuota(root, rows, ending.signal);
  const occupants = createOccupants();
  const closed = new Set<string>();

  const report = (err: unknown) => ending.signal.aborted || log.error({ err }, "work on a project failed");
  const remeasure = (name: string, maxAgeMs?: number) =>
    quota
      .refresh(name, maxAgeMs)
      .catch(report)
      .then(() => {});
  const faultsOf = (name: string, ceiling: Ceiling) =>
    [...nameFaults(base, ceiling), ...pathFaults(base, { name, ceiling }, rows.all())].join(" ");
  /** A request can be older than the deletion of a project, and than another of the same name. */
  const asNow = (caller: Caller) => tokens.find(caller.id) ?? caller;
  const noSuch = (name: string) => new Refusal("not_found", `you have no project "${name}".`);

  /** One that the caller does not reach is refused in the same words as one that does not exist. */
  function get(caller: Caller, name: string): Project {
    const found = reaches(asNow(caller), name) && rows.find(name);
    if (!found) throw noSuch(name);
    return found;
  }

  function open(name: string, whileImporting = false): Project {
    const project = rows.find(name);
    if (!project) throw noSuch(name);
    if (closed.has(name)) throw new Refusal("conflict", `the project ${name} is being deleted.`);
    if (project.state === "importing" && !whileImporting)
      throw new Refusal("conflict", `the project ${name} is still being cloned. Wait until it is ready.`);
    return project;
  }

  function visit(name: string, token?: string): Visit {
    if (ending.signal.aborted) throw new Refusal("unavailable", "the server is stopping.");
    const stopping = new AbortController();
    const stop = (why: string) =>
      stopping.abort(new Refusal(closed.has(name) ? "conflict" : "unavailable", why));
    const [stay, claim] = [occupants.enter({ project: name, kind: "request", stop }), quota.claim(name)];
    return {
      ...{ name, token, places: placesOf(root, name), signal: stopping.signal, claim, keys: base.keys() },
      remeasure: () => remeasure(name),
      [Symbol.dispose]() {
        claim[Symbol.dispose]();
        stay[Symbol.dispose]();
      },
    };
  }

  function requireRoomFor(caller: Caller): void {
    const most = config.limits.projectsPerToken;
    const isTheirs = ({ name, createdBy }: Project) =>
      reachesAll(caller) ? createdBy === caller.person : reaches(caller, name);
    if (caller.role !== "operator" && rows.all().filter(isTheirs).length >= most)
      throw most === 0
        ? new Refusal("forbidden", "on this server only an operator creates projects.")
        : new Refusal("limit", `you may have at most ${most} projects. Ask an operator to delete one.`);
  }

  /** Whoever took a name from another member's token would read that member's work, and approve its calls. */
  const isPromised = (name: string, caller: Caller) =>
    !reaches(caller, name) &&
    tokens
      .list()
      .some(({ role, revoked, projects }) => role === "member" && !revoked && projects.includes(name));

  const stopRuns = (project: string, why: string) =>
    void occupants.stop({ project, kind: "run" }, why).catch(() => {});

  async function enforceQuotas(): Promise<void> {
    const names = occupants.projectsWithRuns();
    await quota.measure(names);
    for (const project of names.flatMap((name) => rows.find(name) ?? [])) {
      const fault = quota.faultOf(project);
      if (fault) stopRuns(project.name, fault);
    }
  }

  async function watch(): Promise<void> {
    while (await sleep(watchMs, true, { signal: ending.signal }).catch(() => false))
      await enforceQuotas().catch(report);
  }

  async function tidy(left: string[]): Promise<void> {
    for (const path of left) await discard(path).catch(report);
  }

  const unsound = faultsOf(anyProject, config.newProjects.ceiling ?? {});
  if (unsound) throw new SetupError(`"newProjects" in the server's configuration: ${unsound}`);
  if (Object.keys(settings.grants ?? {}).some((key) => key !== "except"))
    log.warn('of "grants" in the settings only "except" counts here. Each project\'s ceiling gives the rest');
  const asks = { ...settings.ask, ...config.newProjects.ceiling?.ask };
  if (Object.keys(asks).length > 0 && !config.newProjects.approvers)
    log.warn(
      'whoever creates a project approves their own calls in it. To prevent that, set "approvers" in "newProjects"',
    );
  const everyPlace = rows.all().map(({ name }) => placesOf(root, name));
  for (const places of everyPlace) layOut(places);
  void tidy(sweep(root, everyPlace));
  const watching = watch();

  return {
    get,
    list(caller: Caller): Project[] {
      const now = asNow(caller);
      return rows.all().filter(({ name }) => reaches(now, name));
    },
    /** The same as `get`, with `usedBytes` brought up to date. */
    async measured(caller: Caller, name: string): Promise<Project> {
      await remeasure(get(caller, name).name, staleMs);
      return get(caller, name);
    },
    /** For whoever has removed records. */
    remeasure: (name: string) => remeasure(name),

    /** With `git` it is `importing`, until the clone in `imports` has ended. */
    create(asking: Caller, { name, git }: NewProject): Project {
      const [caller, places] = [asNow(asking), placesOf(root, name)];
      const source = git && checkedSource(git, config.gitHosts ?? []);
      if (rows.find(name) || isPromised(name, caller))
        throw new Refusal(
          "conflict",
          `the name "${name}" is taken. Choose another, or ask an operator to add it to your token.`,
        );
      requireRoomFor(caller);
      const usual = { ceiling: {}, approvers: [caller.person], quotaBytes: usualQuotaBytes };
      database
        .transaction(() => {
          rows.insert(name, { ...usual, ...config.newProjects }, caller.person, source);
          if (!reaches(caller, name))
            tokens.change(caller.id, { projects: [...asNow(caller).projects, name] });
          setAside(root, places, "unlisted");
          layOut(places);
        })
        .immediate();
      log.info({ project: name, person: caller.person, git: source?.url }, "a project was created");
      return get(caller, name);
    },

    /** Each key that is given replaces the old one whole. */
    setPolicy(caller: Caller, name: string, change: Partial<Policy>): Project {
      const { ceiling, approvers, quotaBytes } = get(caller, name);
      const faults = change.ceiling && faultsOf(name, change.ceiling);
      if (faults) throw new Refusal("invalid", `the ceiling was not set: ${faults}`);
      rows.setPolicy(name, { ceiling, approvers, quotaBytes, ...change });
      log.info({ project: name, person: caller.person, change }, "a project's policy was changed");
      if (change.ceiling && !isDeepStrictEqual(change.ceiling, ceiling))
        stopRuns(name, `${caller.person} changed the project's ceiling.`);
      return get(caller, name);
    },

    /** Refuses, whole, a request for more than the ceiling. */
    termsFor(project: Project, wanted: Wanted): Terms {
      const terms = termsOf(settings, project.ceiling, wanted, config.limits.runTokens);
      const faults = pathFaults(base, project, rows.all());
      if (faults.length === 0) return terms;
      log.error(
        { project: project.name, faults },
        "a project's runs would be shown a path that they may not have",
      );
      throw new Refusal(
        "forbidden",
        "a path that this project is granted is not safe. An operator must correct it.",
      );
    },
    choicesFor: ({ ceiling }: Project) => choicesOf(settings, ceiling),

    /**
     * For as long as a run is live. It refuses a project that is over its quota, being imported or being deleted.
     * `stop` is called, once, if the project passes its quota, its ceiling changes or it is being deleted.
     */
    occupy(name: string, stop: (why: string) => void): Stay {
      const fault = quota.faultOf(open(name));
      if (fault) {
        void remeasure(name, watchMs);
        throw new Refusal("quota", fault);
      }
      const stay = occupants.enter({ project: name, kind: "run", stop });
      return {
        stuck: stay.stuck,
        [Symbol.dispose]() {
          stay[Symbol.dispose]();
          void remeasure(name);
        },
      };
    },

    /** For a request on its files or memory. */
    visit: (caller: Caller, name: string): Visit => visit(open(get(caller, name).name).name, caller.id),

    imports: {
      waiting: rows.imports,
      visit: (name: string): Visit => visit(open(name, true).name),
      end: rows.endImport,
    },

    /**
     * Refuses new work at once, stops the runs and requests that it has, and waits for them. Disposing of the result
     * without `remove` opens the project again.
     */
    async close(name: string) {
      open(name, true);
      closed.add(name);
      await occupants.stop({ project: name }, `the project ${name} is being deleted.`).catch((error) => {
        closed.delete(name);
        throw error;
      });
      let isOurs = true;
      function release(): void {
        if (isOurs) closed.delete(name);
        isOurs = false;
      }
      return {
        /** Removes its row, its name from every token, and its folder. `alongside` joins the transaction. */
        async remove(alongside = () => {}): Promise<void> {
          const aside = database
            .transaction(() => {
              alongside();
              rows.remove(name);
              for (const { id, projects } of tokens.list())
                if (projects.includes(name))
                  tokens.change(id, { projects: projects.filter((one) => one !== name) });
              return setAside(root, placesOf(root, name), "deleted");
            })
            .immediate();
          quota.forget(name);
          release();
          await discard(aside);
        },
        [Symbol.dispose]: release,
      };
    },

    async [Symbol.asyncDispose](): Promise<void> {
      ending.abort();
      await Promise.all([occupants.stop({ kind: "request" }, "the server is stopping."), watching]);
    },
  };
}
