/** The host's git. It runs only in folders that it has just made, and that no agent or `setup` ever has. */
import { spawn } from "node:child_process";
import { addAbortListener, once } from "node:events";
import { dirname } from "node:path";
import { text } from "node:stream/consumers";
import { messageOf } from "../../sdk/errors.ts";
import { SetupError } from "../errors.ts";
import { findTool } from "../host.ts";

const timeoutMs = 3_600_000;
const quiet = ["core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false"].flatMap((is) => ["-c", is]);
/** The rest of git's variables, such as GIT_DIR inside a hook, would point it at another repository. */
const isPassedOn = (name: string) => !name.startsWith("GIT_") || /^GIT_(SSH|SSL|ASKPASS|CONFIG_)/.test(name);

export function requireGit(): string {
  const git = findTool("git");
  if (!git) throw new SetupError("a task names a repository, and git is not on the PATH. Install it.");
  return git;
}

function killGroup(leader?: number): void {
  try {
    if (leader) process.kill(-leader, "SIGKILL");
  } catch {
    // It has just ended.
  }
}

/** Only what `dials` gets the user's configuration: it has credentials, but also filters that a commit could call. */
async function git(cwd: string, args: string[], signal: AbortSignal, dials = false): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => dials && isPassedOn(name));
  const env = {
    ...(dials ? Object.fromEntries(inherited) : { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" }),
    GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh",
    GIT_TERMINAL_PROMPT: "0",
    GIT_NO_LAZY_FETCH: "1",
  };
  signal.throwIfAborted();
  // In a session of its own, its helpers can be ended with it, and ssh cannot wait for an answer at the terminal.
  const child = spawn(requireGit(), [...quiet, ...args], {
    ...{ cwd, env, detached: true },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const timeout = AbortSignal.timeout(timeoutMs);
  using _ = addAbortListener(AbortSignal.any([signal, timeout]), () => killGroup(child.pid));
  const [stdout, stderr, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  if (status === 0) return stdout.trim();
  const said = timeout.aborted ? "it took over an hour" : stderr.trim();
  throw new Error(`git failed: ${said.replace(/\/\/[^/\s]*@/g, "//").slice(-2000)}`);
}

/** `--no-local` goes through git's protocol, so no file is shared with the source. */
export async function cloneBare(from: string, to: string, signal: AbortSignal): Promise<void> {
  const flags = ["--quiet", "--bare", "--no-local", "--template=", "--origin=origin"];
  await git(dirname(to), ["clone", ...flags, "--", from, to], signal, true);
}

async function hashOf(bare: string, commit: string, signal: AbortSignal): Promise<string> {
  const inBare = (args: string[], dials?: boolean) => git(bare, ["--git-dir=.", ...args], signal, dials);
  const find = (name: string) => inBare(["rev-parse", "--verify", "--end-of-options", `${name}^{commit}`]);
  try {
    return await find(commit);
  } catch {
    // No branch or tag leads to it, as with a pull request's.
    const ref = `refs/wanted/${crypto.randomUUID()}`;
    await inBare(["fetch", "--quiet", "--no-tags", "--", "origin", `${commit}:${ref}`], true).catch(
      (error) => {
        throw new Error(`the repository does not give the commit ${commit}: ${messageOf(error)}`);
      },
    );
    return find(ref);
  }
}

/** Makes a repository that has the commit, its ancestors and nothing else. Gives the commit's hash. */
export async function checkOut(bare: string, commit: string, to: string, signal: AbortSignal) {
  const hash = await hashOf(bare, commit, signal);
  const format = `--object-format=${hash.length === 64 ? "sha256" : "sha1"}`;
  await git(
    dirname(to),
    ["init", "--quiet", "--template=", "--initial-branch=main", format, "--", to],
    signal,
  );
  const flags = ["--quiet", "--no-tags", "--update-shallow", "--no-write-fetch-head"];
  await git(to, ["-c", "fetch.unpackLimit=1", "fetch", ...flags, "--", bare, hash], signal);
  await git(to, ["-c", "core.logAllRefUpdates=false", "reset", "--quiet", "--hard", hash], signal);
  return hash;
}
