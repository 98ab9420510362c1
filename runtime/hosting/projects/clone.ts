/**
 * Git runs as any command does: in a sandbox that has one empty folder, and none of the host's configuration or keys.
 * Its one way out is the proxy, so each connection, a redirected one too, is checked against `hosts` and its address.
 */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { AuditRecord } from "../../../kernel/audit/records.ts";
import type { CommandResult } from "../../../sdk/command.ts";
import { startAttended } from "../../attended.ts";
import { execComposition } from "../../exec.ts";
import { newRunId } from "../../run.ts";
import { clipped, inert } from "../../text.ts";
import type { ProjectPlaces } from "../places.ts";
import { Refusal } from "../refusal.ts";
import { inUnits, sizesOf } from "./disk.ts";
import type { GitSource } from "./shapes.ts";

export interface Cloning {
  source: GitSource;
  places: ProjectPlaces;
  to: string;
  hosts: string[];
  room: number;
  seconds: number;
}

const watchMs = 200;
const notFoundStatus = 127;

/** Git says only that the proxy refused. The web service says why. */
function watchNetwork() {
  const watcher = {
    refusal: undefined as string | undefined,
    onRecord(record: AuditRecord): void {
      if (record.type === "call" && record.decision === "deny" && record.service === "web")
        watcher.refusal ??= `it led to ${URL.parse(record.target)?.host}, which this server does not clone from`;
      else if (record.type === "result" && !record.ok && ["denied", "failed"].includes(record.code))
        if (!record.streams?.output) watcher.refusal ??= record.reason;
    },
  };
  return watcher;
}

function whyNot(
  { status, stopped, stderr }: CommandResult,
  { to, seconds }: Cloning,
  refusal?: string,
): string {
  if (stopped)
    return stopped === "time"
      ? `it took more than ${seconds} seconds`
      : `git went over its limit of ${stopped}`;
  if (status === notFoundStatus) return "git is not installed on the server";
  if (/could not read Username/.test(stderr))
    return "there is no such repository, or it needs a login. Upload a private one as an archive";
  return refusal ?? stderr.replaceAll(to, ".").trim().replaceAll("\n", " ");
}

/** Gives what the clone takes of the disk. */
export async function clone(cloning: Cloning): Promise<number> {
  const { source, places, to, hosts, room, seconds } = cloning;
  mkdirSync(to);
  // The usual state folder is kept from every run, and may well be the server's, in which this folder lies.
  process.env.XDG_STATE_HOME = places.state;
  const out = join(places.state, "clones", newRunId());
  const composition = execComposition(
    ["git"],
    { write: [to], writeGit: true, stateDir: places.state, out },
    () => {},
  );
  const grants = {
    ...composition.start[0]?.grants,
    net: { service: "web", ops: ["request", "connect"], scope: hosts },
  };
  const config = {
    ...composition,
    services: { ...composition.services, web: { use: "web" } },
    programs: { clone: { use: "conversation", project: "/", roots: {} } },
    start: [{ program: "clone", grants }],
  };
  const network = watchNetwork();
  const attended = await startAttended({ config }, places.state, { onRecord: network.onRecord });
  await using _ = { [Symbol.asyncDispose]: attended.close };

  const { exec: _exec, ...lend } = attended.context.handles;
  const args = [
    ...["-c", "core.hooksPath=/dev/null", "clone", "--quiet", "--template="],
    ...["--no-recurse-submodules", ...(source.ref ? [`--branch=${source.ref}`] : []), "--", source.url, "."],
  ];
  const env = {
    ...{ GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null", GIT_TERMINAL_PROMPT: "0" },
    GIT_ALLOW_PROTOCOL: source.url.startsWith("https:") ? "https" : "http:https",
  };
  const limits = { timeMs: Math.ceil(seconds * 1000), outputBytes: 1 << 20 };
  const running = Promise.race([
    attended.context
      .handle("exec")
      .call<CommandResult>("exec", "git", { args, cwd: to, env, limits }, { lend }),
    attended.lost,
  ]);

  for (;;) {
    const result = await Promise.race([running, sleep(watchMs)]);
    const [size = Number.POSITIVE_INFINITY] = (await sizesOf([to])) ?? [];
    if (size > room)
      throw new Refusal("quota", `it is more than the ${inUnits(room)} left of the project's quota.`);
    if (result?.status === 0) return size;
    if (result)
      throw new Refusal("invalid", `${inert(clipped(whyNot(result, cloning, network.refusal), 500))}.`);
  }
}
