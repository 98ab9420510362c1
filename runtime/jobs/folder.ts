/** A job's folder. The one that the hosts share and the one that the submitter keeps have the same layout. */
import { randomUUID } from "node:crypto";
import {
  closeSync,
  constants,
  fstatSync,
  linkSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type * as z from "zod";
import { sha256 } from "../../kernel/audit/payload.ts";
import { errnoOf, messageOf } from "../../sdk/errors.ts";
import { keyThatSigned } from "../seals.ts";
import { digestSchema, type Entry, manifestSchema, pageSchema, pageSize, receiptSchema } from "./format.ts";

const mostBytes = 256 << 20;

const pageOf = (task: number): number => Math.floor(task / pageSize);

/** No folder gets more than a page of entries. */
export const places = {
  manifest: "job.json",
  closing: "closing.json",
  attempts: (task: number) => `attempts/${pageOf(task)}/${task}`,
  result: (task: number) => `results/${pageOf(task)}/${task}`,
  progress: (task: number) => `progress/${pageOf(task)}/${task}`,
  blob: (digest: string) => `blobs/${digestSchema.parse(digest).slice(0, 2)}/${digest}.json`,
  workspace: (number: number) => `workspaces/${number}`,
};

/** A file of a job that is missing, or is not what it should be. */
export class Damaged extends Error {
  readonly file: string;
  constructor(file: string, why: string) {
    super(why);
    this.file = file;
  }
}

export const describeFault = (error: unknown): string =>
  error instanceof Damaged ? `${error.file}: ${error.message}` : messageOf(error);

export function unlessDamaged<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Damaged) return undefined;
    throw error;
  }
}

/** A file may stand where a folder on the way should. */
const isMissing = (error: unknown) => ["ENOENT", "ENOTDIR"].includes(errnoOf(error) ?? "");

export type JobFolder = ReturnType<typeof jobFolder>;

/** Paths are relative to `root`, which is never made here: a late worker must not bring a closed job back. */
export function jobFolder(root: string) {
  const at = (path: string) => join(root, path);

  function makeFolder(path: string): string {
    if (path !== ".") makeFolder(dirname(path));
    try {
      if (path !== ".") mkdirSync(at(path), 0o700);
    } catch (error) {
      if (errnoOf(error) !== "EEXIST") throw error;
    }
    if (!lstatSync(at(path)).isDirectory()) throw new Damaged(path, "it is not a plain folder");
    return at(path);
  }

  function bytesOf(path: string): Buffer {
    let descriptor: number;
    try {
      descriptor = openSync(at(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    } catch (error) {
      if (isMissing(error)) throw new Damaged(path, "it is missing");
      throw errnoOf(error) === "ELOOP" ? new Damaged(path, "it is a link") : error;
    }
    try {
      const stats = fstatSync(descriptor);
      if (stats.isFile() && stats.size <= mostBytes) return readFileSync(descriptor);
      throw new Damaged(path, `it is no plain file of at most ${mostBytes} bytes`);
    } finally {
      closeSync(descriptor);
    }
  }

  function read<Value>(path: string, schema: z.ZodType<Value>, digest?: string): Value {
    const bytes = bytesOf(path);
    if (digest !== undefined && sha256(bytes) !== digest) throw new Damaged(path, "it was changed");
    let value: unknown;
    try {
      value = JSON.parse(String(bytes));
    } catch {
      throw new Damaged(path, "it is not JSON");
    }
    const { data, error } = schema.safeParse(value);
    if (!error) return data;
    throw new Damaged(path, [error.issues[0]?.path.join("."), error.issues[0]?.message].join(": "));
  }

  /** No reader sees half of it. With `once`, the first writer of all the hosts wins. */
  function write(path: string, text: string | Buffer, once = false): void {
    const draft = join(makeFolder(dirname(path)), `.${randomUUID()}`);
    try {
      writeFileSync(draft, text, { flag: "wx", mode: 0o600, flush: !path.startsWith("blobs/") });
      (once ? linkSync : renameSync)(draft, at(path));
    } catch (error) {
      if (errnoOf(error) !== "EEXIST") throw error;
    } finally {
      rmSync(draft, { force: true });
    }
  }

  function list(path: string): string[] {
    try {
      return readdirSync(at(path))
        .filter((name) => !name.startsWith("."))
        .sort();
    } catch (error) {
      if (isMissing(error)) return [];
      throw error;
    }
  }

  function has(path: string): boolean {
    try {
      return lstatSync(at(path), { throwIfNoEntry: false }) !== undefined;
    } catch (error) {
      if (isMissing(error)) return false;
      throw error;
    }
  }

  return {
    ...{ root, at, makeFolder, bytesOf, read, write, list, has },
    /** Gives the digest that names it. */
    put(value: unknown): string {
      const text = JSON.stringify(value);
      write(places.blob(sha256(text)), text);
      return sha256(text);
    },
    get: <Value>(digest: string, schema: z.ZodType<Value>): Value =>
      read(places.blob(digest), schema, digest),
  };
}

export type Job = ReturnType<typeof readJob>;

/** Throws `Damaged`. */
export function readJob(folder: JobFolder, digest = sha256(folder.bytesOf(places.manifest))) {
  const manifest = folder.read(places.manifest, manifestSchema, digest);
  const pages = new Map<number, Entry[]>();

  function entry(task: number): Entry {
    const [number, named] = [pageOf(task), manifest.pages[pageOf(task)]];
    const page = pages.get(number) ?? (named ? folder.get(named, pageSchema) : []);
    pages.set(number, page);
    const found = page[task % pageSize];
    if (!found) throw new Damaged(places.manifest, `it has no task ${task}`);
    return found;
  }

  /** One that is signed, and is of this very task. */
  function receipt(task: number, attempt: string, listed?: string) {
    const path = `${places.attempts(task)}/${attempt}/receipt.json`;
    const found = folder.read(path, receiptSchema, listed);
    if (found.job !== digest || found.task !== task || found.attempt !== attempt)
      throw new Damaged(path, "it belongs to another job, task or attempt");
    try {
      return { ...found, key: keyThatSigned(found) };
    } catch (error) {
      throw new Damaged(path, messageOf(error));
    }
  }

  return { ...manifest, digest, folder, entry, receipt };
}
