/** The Lean service as `nucleus lean check` composes it, called by a program in a sandbox. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inPackage } from "../runtime/places.ts";

const nucleus = (...args: string[]) =>
  JSON.parse(
    execFileSync(inPackage("nucleus"), args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] }),
  );

export async function timeVerdicts(): Promise<[warm: number, fresh: number]> {
  nucleus("setup", "lean", "--json");
  const folder = mkdtempSync(join(tmpdir(), "nucleus-bench-"));
  try {
    const state = ["--state-dir", join(folder, "state")];
    const { services, commands } = nucleus("lean", "check", "-", "-", "--print-config", ...state);
    const programs = { driver: { use: inPackage("bench/guests/verdicts.ts") } };
    const start = [
      { program: "driver", grants: { lean: { service: "lean", ops: ["pose", "check", "confirm"] } } },
    ];
    const file = join(folder, "config.json");
    writeFileSync(file, JSON.stringify({ version: 1, services, commands, programs, start }));
    return nucleus("run", file, "--json", "--quiet", ...state).programs.driver.value;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
