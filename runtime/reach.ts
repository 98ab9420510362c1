/** Who may reach what, by a composition alone. */
import type { RootGrant } from "../kernel/core/policy.ts";
import { everything, findCover, normalisePattern } from "../sdk/targets/index.ts";
import type { Composition } from "./config/load.ts";

export type Reach = ReturnType<typeof reachOf>;

export function reachOf({ policy, guests, out }: Composition) {
  const programNames = Object.keys(policy.programs);

  function describe(grants: Record<string, RootGrant>) {
    return Object.entries(grants).map(([name, grant]) => {
      const { targets = "name", reserved = [] } =
        grant.service === "kernel" ? {} : (policy.services[grant.service] ?? {});
      const normalised = (entries: string[]) => entries.map((entry) => normalisePattern(targets, entry));
      const scope = normalised(grant.scope ?? [everything]);
      const except = [...normalised(grant.except ?? []), ...reserved];
      const spawns = grant.service === "kernel" && grant.ops.includes("spawn");
      const allows = (program: string) =>
        findCover("name", scope, program) && !findCover("name", except, program);
      const { ask = [], budget = {}, delegate = 0 } = grant;
      return {
        name,
        ...grant,
        scope,
        except,
        ask,
        budget,
        delegate,
        unknown:
          spawns && grant.ops.length === 1
            ? scope.filter((entry) => entry !== everything && !programNames.includes(entry))
            : [],
        starts: spawns ? programNames.filter(allows) : [],
      };
    });
  }

  const start = policy.start.map(({ program, as, grants }) => ({
    name: as ?? program,
    program,
    isolation: policy.programs[program]?.isolation,
    grants: describe(grants),
  }));
  const services = [...guests.service].map(
    ([name, { use, isolation, mounts, network = false, env, keys, grants }]) => ({
      name,
      use,
      isolation,
      paths: mounts.map(({ source, write = false }) => ({ path: source, write })),
      network,
      env: keys?.variables ?? Object.keys(env ?? {}),
      grants: describe(grants),
    }),
  );
  const programs = [...guests.program].map(([name, { use, isolation }]) => ({
    name,
    use,
    isolation,
    started: start.some(({ program }) => program === name),
    spawnedBy: [...start, ...services]
      .filter(({ grants }) => grants.some(({ starts }) => starts.includes(name)))
      .map((holder) => holder.name),
  }));
  return { out, start, services, programs, commands: policy.commands };
}
