/** What the main agent holds, and a person's changes to it. They last for this run, and are on the record. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { grantsFor } from "../../agents/loop/interface.ts";
import type { AuditRecord } from "../../kernel/audit/records.ts";
import { messageOf } from "../../sdk/errors.ts";
import { namesOneHost, normalisePattern } from "../../sdk/targets/index.ts";
import type { Child, Handle, Narrowing } from "../../sdk/types.ts";
import type { Attended } from "../attended.ts";
import { forAgent, frontOnly } from "../chat/front.ts";
import { isMain } from "../chat/names.ts";
import type { Plan } from "../chat/plan.ts";
import { hostOps } from "../chat/web.ts";
import { suggest } from "../config/document.ts";
import { Refused } from "../errors.ts";
import { contains, shown } from "../places.ts";
import { inFull } from "../text.ts";

/** The ids that the records give the main agent's capabilities. A revocation by a person takes one. */
export function watchCapabilities() {
  const ids = new Map<string, string | undefined>();
  function onRecord(record: AuditRecord): void {
    if (record.type !== "start" && record.type !== "grant") return;
    const holder = record.type === "start" ? record.process : record.holder;
    if (isMain(holder) && !holder.startsWith("_"))
      for (const { name, id } of record.grants) ids.set(name, id);
  }
  return { ids, onRecord };
}

export function createGrants(
  { context, run }: Attended,
  plan: Plan,
  ids: Map<string, string | undefined>,
  person: string,
  ofMemory: Handle[],
) {
  const { brief, agent } = plan;
  const { fileGrants, askOfFiles, askOfWeb } = plan.authority;
  const held = new Map<string, Narrowing>();
  const revoked = new Map<string, Narrowing>();
  let granted = 0;
  const sources = [...forAgent(context), ...ofMemory];
  // The agent's line to the front is no grant that a person has reason to see, or to take away.
  const { conversation, ...first } = grantsFor(brief, sources, agent);
  // A team is subagents by another name.
  const askOfTeam = plan.authority.asksToSpawn ? { ask: ["run"] } : {};
  for (const [name, grant] of Object.entries(first))
    held.set(name, name === "ultramath" ? { ...grant, ...askOfTeam } : grant);

  function describe({ from, ops, scope, except = [], ask }: Narrowing): string {
    const source = context.handle(Number(from));
    const root = agent.roots[source.service];
    const waits = (ask ?? source.ask).length > 0 ? `; asks before ${inFull(ask ?? source.ask)}` : "";
    if (source.service === "memory") return `${inFull(ops ?? [])} on the ${inFull(scope ?? [])} memory`;
    if (!root)
      return `${inFull(ops ?? [])} on ${/^(model|kernel|web|web-named)$/.test(source.service) ? inFull(scope ?? source.scope) : source.service}${waits}`;
    const paths = (entries: readonly string[]) => entries.map((entry) => join(root, entry));
    const shows = paths(scope ?? source.scope);
    const hides = paths([...source.except, ...except]).filter((path) =>
      shows.some((folder) => contains(folder, path)),
    );
    const listed = (some: string[]) =>
      some
        .map((path) =>
          path !== agent.project && contains(agent.project, path)
            ? path.slice(agent.project.length + 1)
            : path,
        )
        .join(", ");
    return `${ops?.includes("write") ? "write" : "read"} ${listed(shows)}${hides.length > 0 ? `, but not ${listed(hides)}` : ""}${waits}`;
  }

  function onPath(access: string, written: string): Narrowing {
    const write = access === "write";
    const { service, ...terms } = fileGrants.named(written, write);
    const reserve = context.handles[service === "git" ? frontOnly.git : frontOnly.host];
    if (!reserve) throw new Refused("a path can be granted only in a supervised conversation.");
    const path = `/${terms.scope?.[0]}`;
    if (reserve.except.some((entry) => contains(`/${entry}`, path)))
      throw new Refused(`${shown(path)} holds records or keys, and cannot be granted.`);
    if (write && !brief.write) throw new Refused(`the role ${brief.role} may change nothing.`);
    if (!write && !existsSync(path)) throw new Refused(`${shown(path)} does not exist.`);
    return {
      from: reserve.handle,
      ...terms,
      ask: askOfFiles,
      delegate: brief.tools.includes("spawn") ? reserve.delegate - 1 : 0,
    };
  }

  function onHost(access: string, written: string): Narrowing {
    let entry: string;
    try {
      entry = normalisePattern("url", written);
    } catch (error) {
      throw new Refused(`${messageOf(error)}. Write HOST, *.HOST, HOST:PORT or https://HOST/PATH.`);
    }
    const reserve = context.handles[namesOneHost(entry) ? frontOnly.named : frontOnly.web];
    if (!reserve) throw new Refused("a host can be granted only in a supervised conversation.");
    const ops = hostOps(access === "fetch");
    const { [reserve.name]: fitting } = grantsFor(brief, [{ ...reserve, ops }], agent);
    if (!fitting) throw new Refused(`the role ${brief.role} has no tool that reaches a host.`);
    return { ...fitting, scope: [entry], ask: askOfWeb };
  }

  return {
    current: (): Record<string, Narrowing> => ({
      ...(conversation && { conversation }),
      ...Object.fromEntries(held),
    }),
    list: () => [...held].map(([name, grant]) => ({ name, terms: describe(grant) })),

    async grant(what: string, child?: Promise<Child>): Promise<{ name: string; terms: string }> {
      const [, access, written] = /^(read|write|host|fetch)\s+(.+)$/s.exec(what) ?? [];
      const cut = access === "host" || access === "fetch" ? onHost : onPath;
      const grant = access && written ? cut(access, written) : revoked.get(what);
      if (!grant)
        throw new Refused(
          `grant "read PATH", "write PATH", "fetch HOST", "host HOST", or one that was revoked: ${inFull([...revoked.keys()])}.`,
        );
      const name = access ? `${access}-${++granted}` : what;
      await (await child)?.grant(name, grant);
      held.set(name, grant);
      revoked.delete(name);
      return { name, terms: describe(grant) };
    },

    /** For what was revoked in the kernel, from the agent or from the front: no later agent gets it. Gives the names. */
    forget(holder: string, name: string): string[] {
      const source = holder === context.process && sources.find((handle) => handle.name === name);
      const isLost = ([own, { from }]: [string, Narrowing]) =>
        source ? Number(from) === source.handle : isMain(holder) && own === name;
      const lost = [...held].filter(isLost).map(([own]) => own);
      for (const own of lost) held.delete(own);
      return lost;
    },

    revoke(name: string, child?: Promise<Child>): string {
      const grant = held.get(name);
      if (!grant) throw new Refused(`the agent holds no grant "${name}". ${suggest(name, held.keys())}`);
      held.delete(name);
      revoked.set(name, grant);
      const withdraw = () => run.revoke(ids.get(name) ?? "", person);
      // An agent that is starting is about to get it. Its spawn ends before it can take an order.
      if (!withdraw().ok) child?.then(withdraw, () => {});
      const readsOn = name === "read" && held.has("write");
      return describe(grant) + (readsOn ? '. The grant "write" still lets it read' : "");
    },
  };
}
