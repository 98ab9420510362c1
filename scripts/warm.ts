/**
 * `node scripts/warm.ts FOLDER FLAGS...` fills FOLDER/host for this Node with those flags, and FOLDER/guest for its
 * sandboxes, which have none that bytecode depends on. See kernel/sandbox/warm.ts.
 */
import { execFileSync } from "node:child_process";
import { globSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { asFunction, bytecodeName, preloadName, snapshotName, startedFrom } from "../kernel/sandbox/warm.ts";

/** Whole, since a run may be using it. */
function replace(file: string, contents: Buffer): void {
  writeFileSync(`${file}.new`, contents, { flush: true });
  renameSync(`${file}.new`, file);
}

/** Of every function, where V8 would leave each until its first call. */
function bytecodeOf(source: string): Buffer {
  setFlagsFromString("--no-lazy");
  const script = new Script(source);
  setFlagsFromString("--lazy");
  return script.createCachedData();
}

function compile(folder: string, patterns: string[]): void {
  const wanted = new Set([snapshotName, preloadName]);
  for (const file of globSync(patterns)) {
    const text = readFileSync(file, "utf8");
    const source = file.endsWith(".cjs") ? asFunction(text) : text;
    replace(join(folder, bytecodeName(source)), bytecodeOf(source));
    wanted.add(bytecodeName(source));
  }
  for (const name of readdirSync(folder)) if (!wanted.has(name)) rmSync(join(folder, name));
}

function fill(folder: string, flags: string[], patterns: string[]): void {
  // Sandboxes read what is made, so it is made with no environment.
  const node = (blob: string, ...words: string[]) =>
    execFileSync(process.execPath, [...flags, `--snapshot-blob=${blob}`, ...words], { env: {} });
  const [snapshot, draft] = [join(folder, snapshotName), join(folder, "draft")];
  mkdirSync(folder, { recursive: true });
  replace(join(folder, preloadName), readFileSync("dist/warm/preload.cjs"));
  // The one that Node's own builds embed, and conda-forge's lack. One made from a script can abort a worker thread.
  node(draft, "--build-snapshot", "node:generate_default_snapshot");
  replace(snapshot, readFileSync(draft));
  // V8 takes bytecode only from a process with the same snapshot and flags.
  node(snapshot, import.meta.filename, ...patterns);
}

const [own, words] = [startedFrom(), process.argv.slice(2)];
if (own) compile(own, words);
else {
  const [root = "", ...flags] = words;
  const guests = ["dist/{services,agents}/*.js", "dist/parsers/*.cjs", "dist/inside/process-main.cjs"];
  fill(resolve(root, "guest"), [], guests);
  // Last, since the launcher takes this snapshot to mean that both are there.
  fill(resolve(root, "host"), flags, ["dist/*.cjs"]);
}
