import { randomUUID } from "node:crypto";
import * as z from "zod";
import { messageOf, NucleusError } from "../../../sdk/errors.ts";
import { findCover, normalisePattern } from "../../../sdk/targets/index.ts";
import type { Child, Handle, Narrowing, ProcessContext } from "../../../sdk/types.ts";
import { type Access, Refusal } from "../access.ts";
import { programs, readOps } from "../interface.ts";
import type { Listings } from "../listings.ts";
import description from "../prompts/plugin.md";
import { type Tool, tool } from "./tool.ts";

const mostPlugins = 8;
const loadMs = 20_000;

const input = z.strictObject({
  action: z.enum(["start", "replace", "stop"]),
  name: z.string().regex(/^[A-Za-z][A-Za-z0-9-]{0,23}$/, 'use up to 24 letters, digits and "-"'),
  path: z.string().optional().describe("Its file."),
  read: z.array(z.string()).max(16).optional().describe("Paths that it may read."),
  write: z.array(z.string()).max(16).optional(),
  hosts: z.array(z.string()).max(16).optional(),
  shell: z.boolean().optional(),
});

/** The kernel refuses the spawn if any of these is more than the agent holds. */
function loansFor(access: Access, { read = [], write = [], hosts = [], shell }: z.infer<typeof input>) {
  const loans: Record<string, Narrowing> = {};
  function add(name: string, wanted: { handle: Handle; target: string }[], ops?: string[]): void {
    for (const [index, [from, some]] of [...Map.groupBy(wanted, ({ handle }) => handle)].entries())
      loans[index === 0 ? name : `${name}-${index + 1}`] = {
        from,
        ops,
        scope: some.map(({ target }) => target),
      };
  }
  function located(path: string, op: string) {
    const found = access.locate(path, op);
    if (found.allowed) return found;
    throw new Refusal(
      new NucleusError("denied", `a plugin cannot ${op} ${path}, since you cannot`),
      `${op} ${path}`,
    );
  }
  function reached(host: string) {
    let target: string;
    try {
      target = normalisePattern("url", host);
    } catch (error) {
      throw new NucleusError("invalid", `${host} is no host: ${messageOf(error)}`);
    }
    const handle = access
      .ofKind("web")
      .find(({ scope, ops }) => !ops.includes("search") && findCover("url", scope, target));
    if (handle) return { handle, target };
    throw new Refusal(
      new NucleusError("denied", `a plugin cannot reach ${host}, since you cannot`),
      `host ${host}`,
    );
  }
  add(
    "read",
    read.map((path) => located(path, "read")),
    readOps,
  );
  add(
    "write",
    write.map((path) => located(path, "write")),
  );
  add("web", hosts.map(reached));
  if (shell) loans.shell = { from: access.service("shell") };
  return loans;
}

export function pluginTool(process: ProcessContext, access: Access, listings: Listings): Tool {
  const running = new Map<string, { child: Child; service: string }>();
  let started = 0;

  async function stop(name: string): Promise<void> {
    const { child, service = "" } = running.get(name) ?? {};
    running.delete(name);
    listings.remove(service);
    await child?.kill().catch(() => {});
  }

  async function start(request: z.infer<typeof input>, signal?: AbortSignal) {
    const { name, path } = request;
    if (!path) throw new NucleusError("invalid", "give the path of the plugin's file");
    const { text: source } = await access.file<{ text: string }>("read", path, {}, signal);
    const options = { as: `plugin-${name}-${++started}`, args: { source }, lend: loansFor(access, request) };
    const child = await access.using(programs.plugin, () => process.spawn(programs.plugin, options));
    // A service's name is the whole run's, and other agents may have a plugin of this name.
    const service = `plugin-${name}-${randomUUID().slice(0, 8)}`;
    const kill = () => void child.kill().catch(() => {});
    const late = AbortSignal.timeout(loadMs);
    const either = AbortSignal.any([late, signal ?? late]);
    either.addEventListener("abort", kill);
    try {
      either.throwIfAborted();
      await child.serve(service);
      return { child, service };
    } catch (error) {
      kill();
      throw late.aborted
        ? new NucleusError("timeout", `the plugin did not load in ${loadMs / 1000} s`)
        : error;
    } finally {
      either.removeEventListener("abort", kill);
    }
  }

  return tool({
    description: description.trim(),
    input,
    async run(request, { signal }) {
      const { action, name } = request;
      if (running.has(name) === (action === "start"))
        throw action === "start"
          ? new NucleusError("exists", `${name} is running. Use replace`)
          : new NucleusError("not_found", `no plugin ${name} is running`);
      if (action === "stop") return stop(name).then(() => `${name} is stopped.`);
      if (action === "start" && running.size === mostPlugins)
        throw new NucleusError("limit", `at most ${mostPlugins} plugins run at once. Stop one`);
      // The old one goes only once the new one has loaded.
      const fresh = await start(request, signal);
      await stop(name);
      running.set(name, fresh);
      const { service, child } = fresh;
      void child.wait().catch(() => (running.get(name) === fresh ? stop(name) : undefined));
      listings.add(service, { name, kind: "plugin", targets: "name", catalog: service, readOnly: [] });
      const tools = (await listings.current(signal)).filter((listed) => listed.service === service);
      return `${name} is running. Its tools: ${tools.map((listed) => listed.name).join(", ") || "none"}.`;
    },
    render: (text) => text,
  });
}
