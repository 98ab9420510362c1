/** What must hold after a kill. Each check gives its faults as sentences. */
import { createPrivateKey } from "node:crypto";
import { existsSync, globSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { readRecords, readSeal, signatureHolds } from "../records.ts";
import { commandLineOf } from "./processes.ts";

/** A project's files are made of these. Each names the call that wrote it, and says how long it is. */
export const block = (tag, size) => `[${tag} ${size}]${"".padEnd(size, `${size}.`)}\n`;

/** The tags of its blocks, or nothing if it is not whole. */
function tagsIn(text) {
  const lines = text.split(/(?<=\n)/);
  const heads = lines.map((line) => /^\[(\S+) (\d+)\]/.exec(line));
  const isWhole = heads.every((head, at) => head && lines[at] === block(head[1], Number(head[2])));
  return isWhole ? heads.map(([, tag]) => tag) : undefined;
}

const entriesBelow = (folder) =>
  existsSync(folder)
    ? readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => ({
        entry,
        path: join(entry.parentPath, entry.name),
      }))
    : [];
const filesBelow = (folder) =>
  entriesBelow(folder).flatMap(({ entry, path }) => (entry.isFile() ? path : []));

/** For each path its tags, "folder" or "torn". */
export const pictureOf = (project) =>
  new Map(
    entriesBelow(project).map(({ entry, path }) => [
      relative(project, path),
      entry.isDirectory() ? "folder" : (tagsIn(readFileSync(path, "latin1")) ?? "torn"),
    ]),
  );

export const isDraft = (path) => /^\.nucleus-.*\.tmp$/.test(basename(path));

/** Each run's folder, by its id. A run's first seal comes before its first record. */
export const runsBelow = (folder) =>
  new Map(
    filesBelow(folder)
      .filter((path) => basename(path) === "seal.json")
      .map((path) => [readSeal(dirname(path)).run, dirname(path)]),
  );

/** A command counts for a path that its line names. */
export function unrecordedEffects(before, after, records) {
  const calls = records.filter(({ type, decision }) => type === "call" && decision === "allow");
  const changing = calls.filter(({ op }) => !["read", "list", "stat"].includes(op));
  const oldTags = new Set([...before.values()].flat());
  const faults = [];
  for (const path of new Set([...before.keys(), ...after.keys()])) {
    const now = after.get(path);
    if (String(before.get(path)) === String(now) || isDraft(path)) continue;
    const names = ({ target, otherTargets, args }) =>
      [target, otherTargets?.to].includes(path) || JSON.stringify(args).includes(`mkdir ${path};`);
    if (!changing.some(names)) faults.push(`${path} changed, and no allowed call names it`);
    for (const tag of Array.isArray(now) ? now : [])
      if (!oldTags.has(tag) && !changing.some(({ args }) => JSON.stringify(args).includes(`[${tag} `)))
        faults.push(`${path} holds ${tag}, which no allowed call wrote`);
  }
  return faults;
}

export const halfWritten = (picture) =>
  [...picture].flatMap(([path, tags]) => (isDraft(path) || tags === "torn" ? path : []));

const readers = [
  [/\/seal\.json$/, (text) => signatureHolds(JSON.parse(text))],
  [/\/seal\.key$/, (text) => createPrivateKey(text)],
  [/\/MEMORY\.md$/, (text) => /^(- \[m:\d+\] .*\.\n)*$/.test(text.replace(/^(#.*|<!--.*)?\n/gm, ""))],
  [/\/result\.json$/, JSON.parse],
  [/\/results\.jsonl$/, (text) => text.split(/(?<=\n)/).every((line) => !line || JSON.parse(line))],
];

/** Nucleus's own files. */
export const unreadableFiles = (folder) =>
  filesBelow(folder).flatMap((path) => {
    const [, read] = readers.find(([name]) => name.test(path)) ?? [];
    try {
      return !read || read(readFileSync(path, "utf8")) ? [] : `${path} is not whole`;
    } catch (error) {
      return `${path} cannot be read: ${error.message}`;
    }
  });

/** `verdicts` are those of `audit verify --json`. A run that has its last seal is intact, and any other is unsealed. */
export const falseVerdicts = (runs, verdicts) =>
  [...runs].flatMap(([id, out]) => {
    const due = readSeal(out).state === "running" ? "unsealed" : "intact";
    const { status, faults } = verdicts.find(({ run }) => run === id) ?? {};
    return status === due ? [] : `${out} is ${due}, and verify says ${status}: ${JSON.stringify(faults)}`;
  });

export const databasesBelow = (folder) => filesBelow(folder).filter((path) => path.endsWith(".db"));

export const brokenDatabases = (folder) =>
  databasesBelow(folder).flatMap((path) => {
    try {
      // Read-only, so that the next command still has to recover the log by itself.
      const database = new Database(path, { readonly: !existsSync(`${path}-journal`) });
      const verdict = database.pragma("integrity_check", { simple: true });
      database.close();
      return verdict === "ok" ? [] : `${path}: ${verdict}`;
    } catch (error) {
      return `${path}: ${error.message}`;
    }
  });

/** A process that has been sent its signal may take a moment to go. */
export async function strayProcesses(family, looks = 500) {
  for (let look = 0; look < looks && family.members().length > 0; look++) await sleep(20);
  return family.members().map((pid) => `${pid} still runs: ${commandLineOf(pid).slice(0, 80)}`);
}

/** What only a live command needs. `folder` holds the state folder and `TMPDIR`. */
export const litterIn = (folder) =>
  globSync(["tmp/*", "state/nucleus/{keys/*.key.*,pending/*,snapshots-*}", "*.out/.scratch"], {
    cwd: folder,
  });

export const cgroupsLeft = (names) =>
  entriesBelow("/sys/fs/cgroup").flatMap(({ entry, path }) => (names.has(entry.name) ? path : []));

export const recordsOf = (runs) => [...runs.values()].flatMap(readRecords);
