/** The Lean service in a real run, and `nucleus lean check` on files. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { cli, nodeFlags, nucleus, succeed, temporaryFolder, writeFiles } from "../support/project.ts";

/** The services and command limits of `nucleus lean check`. Without Lean this throws, with the cure. */
export function leanComposition(settings = {}, flags = []) {
  const folder = temporaryFolder();
  writeFiles(folder, { "settings.json": { lean: settings } });
  const args = [cli, "lean", "check", "-", "-", "--print-config", "--settings", "settings.json", ...flags];
  const env = { ...process.env, XDG_STATE_HOME: join(folder, "state") };
  const { services, commands } = JSON.parse(
    execFileSync(process.execPath, [...nodeFlags, ...args], { cwd: folder, env, encoding: "utf8" }),
  );
  return { services, commands };
}

export const leanGrant = {
  service: "lean",
  ops: ["pose", "forget", "describe", "check", "confirm", "lemma", "explore"],
  delegate: 1,
};

/** Makes each call, `[op, target, args]`, in turn. One that fails gives `{ code, message }`. */
export async function callLean(calls, settings = {}, flags = []) {
  const { value, find } = await succeed({
    ...leanComposition(settings, flags),
    grants: { lean: leanGrant },
    args: calls,
    main: async ({ handles, args }) => {
      const results = [];
      for (const call of args)
        results.push(await handles.lean.call(...call).catch(({ code, message }) => ({ code, message })));
      return results;
    },
  });
  const started = (role) =>
    find("call", { op: "exec" }).filter(({ args }) => args.args.includes(role)).length;
  return { results: value, started };
}

export function leanCheck(problem, candidate, flags = [], { files = {}, env = {} } = {}) {
  const folder = temporaryFolder();
  writeFiles(folder, { "Problem.lean": problem, "Candidate.lean": candidate, ...files });
  return nucleus(folder, ["lean", "check", "Problem.lean", "Candidate.lean", ...flags], { env }).ended;
}
