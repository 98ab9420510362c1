import { shown } from "../runtime/places.ts";
import { type Reach, reachOf } from "../runtime/reach.ts";
import { inFull } from "../runtime/text.ts";
import { load, type RunFlags } from "./run.ts";
import { inert, print, printJson } from "./text.ts";

type Grant = Reach["start"][number]["grants"][number];

function describeGrant({
  name,
  service,
  ops,
  scope,
  except,
  ask,
  budget,
  ttlMs,
  delegate,
  unknown,
}: Grant): string {
  const terms = [
    `${ops.join(", ")} on ${service}: ${inFull(scope)}`,
    except.length > 0 && `except ${except.join(", ")}`,
    ask.length > 0 && `asks before ${ask.join(", ")}`,
    ...Object.entries(budget).map(([counter, ceiling]) => `at most ${ceiling} ${counter}`),
    unknown.length > 0 && `but no program is named ${unknown.join(" or ")}`,
    ttlMs !== undefined && `for ${ttlMs} ms`,
    delegate > 0 && `may be delegated ${delegate} ${delegate === 1 ? "hop" : "hops"}`,
  ];
  return `  "${name}": ${terms.filter(Boolean).join("; ")}`;
}

function describe({ start, services, programs, commands, out }: Reach): string[] {
  const roots = start.flatMap(({ name, isolation, grants }) => [
    `${name} (${isolation}) starts with${grants.length > 0 ? "" : " no handles"}`,
    ...grants.map(describeGrant),
  ]);
  const children = programs.flatMap(({ name, isolation, started, spawnedBy }) => {
    if (spawnedBy.length === 0)
      return started ? [] : [`${name} (${isolation}) is never started: no grant may spawn it`];
    return [
      `${name} (${isolation}) may be spawned by ${spawnedBy.join(", ")}, and holds only what it is delegated or lent`,
    ];
  });
  const providers = services.flatMap(({ name, use, paths, network, env, grants }) => {
    const resources = [
      ...paths.map(({ path, write }) => `  ${shown(path)} (${write ? "writable" : "read-only"})`),
      ...(network ? ["  the host's whole network"] : []),
      ...env.map((variable) => `  the variable ${variable}`),
      ...grants.map(describeGrant),
    ];
    return [
      `service ${name} (${use}) has${resources.length > 0 ? "" : " nothing of the host"}`,
      ...resources,
    ];
  });
  const shared = [
    ...commands.toolchains.map((path) => `  ${shown(path)} (read-only)`),
    ...commands.env.map((variable) => `  the variable ${variable}`),
  ];
  return [
    ...roots,
    ...children,
    ...providers,
    ...(shared.length > 0 ? ["every command also gets", ...shared] : []),
    `Records go to ${shown(out)}`,
  ];
}

export async function checkCommand(file: string, flags: RunFlags): Promise<number> {
  const reach = reachOf(await load(file, flags));
  if (flags.json) printJson({ ok: true, ...reach });
  else print(inert(`${file} is valid.`), "", ...describe(reach).map(inert));
  return 0;
}
