/** Workers on the real Temporal server. Each has its own state folder, key and settings, as on a host of its own. */
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { globSync, mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { expect, inject } from "vitest";
import { temporalProgram } from "../../runtime/temporal.ts";
import { nucleus, writeFiles } from "./project.ts";

export const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));

/** `chat` is the submitter's project. */
export function clusterFor(chat, address = inject("temporal")) {
  const shared = join(chat.folder, "the shared folder");
  const queue = randomUUID();
  const flags = ["--temporal", address, "--task-queue", queue, "--shared", shared];
  const inShared = (pattern) => globSync(`*/${pattern}`, { cwd: shared }).map((path) => join(shared, path));

  function startWorker(name, { settings = {}, args = [], env, concurrency = 1 } = {}) {
    const home = join(chat.folder, name);
    mkdirSync(join(home, "tmp"), { recursive: true });
    writeFiles(home, { "config/nucleus/settings.json": settings });
    const started = nucleus(home, ["worker", ...flags, "--concurrency", String(concurrency), ...args], {
      env: { XDG_CONFIG_HOME: join(home, "config"), TMPDIR: join(home, "tmp"), NUCLEUS_API_KEY: "", ...env },
    });
    return {
      ...started,
      home,
      state: join(home, "state/nucleus"),
      is: (worker) => worker.endsWith(`:${started.child.pid}`),
    };
  }

  async function worker(name, options) {
    const started = startWorker(name, options);
    await started.shows("is ready");
    return started;
  }

  async function temporal(...args) {
    const { stdout } = await promisify(execFile)(temporalProgram(), [
      ...args,
      "--address",
      address,
      "-o",
      "json",
    ]);
    return JSON.parse(stdout);
  }

  async function verify(folder, ...args) {
    const { status, stdout, stderr } = await chat.command(["audit", "verify", folder, "--json", ...args])
      .ended;
    expect([0, 1], stderr).toContain(status);
    const { ok, runs, jobs } = JSON.parse(stdout);
    expect(ok).toBe(status === 0);
    return { ok, runs, job: jobs[0] };
  }

  return {
    ...{ shared, flags, inShared, startWorker, worker, temporal, verify },
    /** Of the one job that is open. */
    workflowId: () => `nucleus-${basename(inShared("job.json")[0].replace("/job.json", ""))}`,
  };
}
