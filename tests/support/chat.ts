/** A project, a scripted model server, and the built `nucleus chat` between them. */
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { startScriptedModel } from "../../scripts/scripted-model.ts";
import { nucleus, temporaryFolder, writeFiles } from "./project.ts";
import { expectSealed, readJsonl } from "./records.ts";

/** A scripted reply that calls one tool. */
export const call = (name, args = {}) => ({ calls: [{ name, args }] });

/** The tools' results in a request, in order. */
export const resultsIn = ({ messages }) =>
  messages.filter(({ role }) => role === "tool").map(({ content }) => content);

export const toolsIn = ({ tools = [] }) => tools.map((tool) => tool.function.name);

export const git = (folder, ...args) =>
  execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
    cwd: folder,
    encoding: "utf8",
    stdio: "pipe",
  });

export function commitAll(folder, message = "First") {
  for (const args of [
    ["init", "-q"],
    ["add", "-A"],
    ["commit", "-qm", message],
  ])
    git(folder, ...args);
}

/** `files` go in the project, `outside` beside it, and `settings` are the user's. */
export async function chatProject(script, { files = {}, outside = {}, settings, models } = {}) {
  const folder = temporaryFolder();
  const project = join(folder, "project");
  const state = join(folder, "state/nucleus");
  mkdirSync(project);
  writeFiles(project, files);
  writeFiles(folder, outside);
  const server = await startScriptedModel(script, models);
  onTestFinished(server.close);
  const setSettings = (value) => writeFiles(folder, { "config/nucleus/settings.json": value });
  if (settings) setSettings(typeof settings === "function" ? settings(server.url) : settings);

  const env = {
    XDG_STATE_HOME: join(folder, "state"),
    XDG_CONFIG_HOME: join(folder, "config"),
    NUCLEUS_API_KEY: "",
  };
  const flags = ["--base-url", server.url, "--model", "scripted"];
  const command = (args, options = {}) =>
    nucleus(project, args, { ...options, env: { ...env, ...options.env } });
  const start = (prompt, args = [], options) =>
    command(["chat", ...flags, "--json", ...args, "-p", prompt], options);
  const bodies = () => server.requests.map(({ body }) => body);

  /** Its records must be sealed, and must replay. */
  async function finish(started) {
    const ended = await started.ended;
    expect([0, 1], ended.stderr).toContain(ended.status);
    const report = JSON.parse(ended.stdout);
    const records = expectSealed(report.out);
    const find = (type, where = {}) =>
      records.filter((record) =>
        Object.entries({ type, ...where }).every(([key, value]) => record[key] === value),
      );
    return {
      ...ended,
      report,
      records,
      find,
      track: readJsonl(report.track),
      results: resultsIn(bodies().at(-1) ?? { messages: [] }),
    };
  }

  return {
    ...{ folder, project, state, server, env, flags, bodies, setSettings, command, start, finish },
    run: (prompt = "Go.", args, options) => finish(start(prompt, args, options)),
    read: (path) => readFileSync(join(project, path), "utf8"),
  };
}
