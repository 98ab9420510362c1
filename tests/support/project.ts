/** Makes a project in a temporary folder, and runs the built command on it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, vi } from "vitest";
import { expectSealed } from "./records.ts";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
export const cli = join(repository, "dist/cli.cjs");
const { NUCLEUS_HEAP_FLAGS: heap, NUCLEUS_WARM: warm } = process.env;
/** What `./nucleus` gives Node, which spares each test its checks for a stale build. */
export const nodeFlags = warm
  ? [...heap.split(" "), `--snapshot-blob=${warm}/node.blob`, `--require=${warm}/preload.cjs`]
  : [];
export const isolations = ["process", "isolate"];

export function temporaryFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "nucleus-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(join(folder, path), isRaw ? content : JSON.stringify(content, null, 2));
  }
}

export function launch(command, args, { env = {}, ...options } = {}) {
  const child = spawn(command, args, { ...options, env: { ...process.env, NO_COLOR: "1", ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  onTestFinished(() => void child.kill("SIGKILL"));
  const ended = once(child, "close").then(([status]) => ({ status, ...output }));
  const shows = (text) => eventually(() => expect(output.stdout + output.stderr).toContain(text));
  return { child, output, ended, shows };
}

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

export const nucleus = (folder, args, { env, ...options } = {}) =>
  launch(process.execPath, [...nodeFlags, cli, ...args], {
    cwd: folder,
    env: { XDG_STATE_HOME: join(folder, "state"), ...env },
    ...options,
  });

/** Test programs are written as functions and become modules, with these in scope. */
const prelude = `
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const codeOf = (promise) => promise.then(() => "ok", (error) => error.code);
  const forever = () => new Promise(() => {});
`;

/** Only for code that names them, since the import has all of zod parsed for each module. */
const importsOf = (code) =>
  /\b(NucleusError|z)\b/.test(code) ? 'import { NucleusError, z } from "nucleus-runtime/sdk";' : "";

export const kernelGrant = {
  service: "kernel",
  ops: ["spawn", "serve", "records", "exec", "detach"],
  delegate: 4,
};
export const fileOps = [
  "read",
  "list",
  "stat",
  "create",
  "write",
  "append",
  "edit",
  "mkdir",
  "remove",
  "rename",
];

/**
 * `main` is started with `grants`. A program is a function, or `{ code, ...options }`. A service is a
 * function that gives its definition, or `{ code, ...options }`. `fs` serves the folder `data`.
 */
export function project({
  main,
  programs = {},
  services = {},
  grants = {},
  files = {},
  isolation,
  args,
  ...rest
}) {
  const folder = temporaryFolder();
  const declare = (entries, call) =>
    Object.fromEntries(
      Object.entries(entries).map(([name, entry]) => {
        const { code, ...options } = typeof entry === "function" ? { code: entry } : entry;
        if (!code) return [name, options];
        writeFiles(folder, {
          [`${name}.mjs`]: `${importsOf(code)}${prelude}\nexport default (${code})${call};`,
        });
        return [name, { use: `./${name}.mjs`, ...(call ? {} : { isolation }), ...options }];
      }),
    );
  mkdirSync(join(folder, "data"));
  writeFiles(folder, files);
  const config = {
    version: 1,
    services: declare(
      { fs: { use: "files", root: "data", accessLog: "log/access.jsonl" }, ...services },
      "()",
    ),
    programs: declare({ main, ...programs }, ""),
    start: [{ program: "main", args, grants: { kernel: kernelGrant, ...grants } }],
    ...rest,
  };
  writeFiles(folder, { "config.json": config });

  const out = join(folder, rest.out ?? "out");
  const start = (options) => nucleus(folder, ["run", "--json", "config.json"], options);
  async function finish(started) {
    const ended = await started.ended;
    expect(ended.status, ended.stderr).not.toBe(2);
    const report = JSON.parse(ended.stdout);
    const records = expectSealed(out);
    const find = (type, where = {}) =>
      records.filter(
        (record) =>
          record.type === type && Object.entries(where).every(([key, value]) => record[key] === value),
      );
    return {
      ...ended,
      report,
      outcome: report.programs.main,
      value: report.programs.main.value,
      records,
      find,
      folder,
    };
  }
  return { folder, out, start, finish, run: (options) => finish(start(options)) };
}

/** Runs a project whose `main` must succeed. */
export async function succeed(description, options) {
  const result = await project(description).run(options);
  expect(result.outcome, result.stderr).toMatchObject({ ok: true });
  return result;
}
