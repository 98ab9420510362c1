/** `nucleus audit verify` on real runs, each made once. Both sides are timed as whole processes. */
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { inPackage } from "../runtime/places.ts";
import { measurePeer, startOurs } from "./sides.ts";
import { mustBe } from "./timing.ts";

const made = new Map<number, string>();

/** Small calls, as they leave the least parsing and hashing to hide behind. A run adds four records of its own. */
async function runOf(records: number): Promise<string> {
  const folder = made.get(records) ?? mkdtempSync(join(tmpdir(), "nucleus-bench-"));
  if (!made.has(records)) {
    made.set(records, folder);
    process.on("exit", () => rmSync(folder, { recursive: true }));
    mkdirSync(join(folder, "data"));
    writeFileSync(join(folder, "data/file.txt"), "");
    await startOurs(folder, { kind: "stats", count: (records - 4) / 2 });
  }
  return join(folder, "out");
}

export async function measureVerify(records: number): Promise<{ ms: number; peakMb: number }> {
  const out = await runOf(records);
  const began = performance.now();
  const running = promisify(execFile)(inPackage("nucleus"), ["audit", "verify", "--json", out]);
  let peakKb = 0;
  const watch = setInterval(() => {
    const status = readFileSync(`/proc/${running.child.pid}/status`, "utf8");
    peakKb = Number(/^VmHWM:\s+(\d+)/m.exec(status)?.[1] ?? peakKb);
  }, 20);
  running.child.on("exit", () => clearInterval(watch));
  mustBe(JSON.parse((await running).stdout).runs[0].records, records);
  return { ms: performance.now() - began, peakMb: peakKb / 1024 };
}

export async function timeParseAndHash(records: number): Promise<number> {
  const out = await runOf(records);
  const began = performance.now();
  mustBe(await measurePeer("parse-and-hash", { out }), records);
  return performance.now() - began;
}
