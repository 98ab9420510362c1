/** Builds the helper with a toolchain, in a sandbox that sees no project. */

import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { CommandResult } from "../../sdk/command.ts";
import { errnoOf, messageOf } from "../../sdk/errors.ts";
import { files } from "../../services/files/interface.ts";
import { startAttended } from "../attended.ts";
import { makeFolder } from "../disk.ts";
import { SetupError } from "../errors.ts";
import { attendedBy, readOnly } from "../front-composition.ts";
import { foldersOf, hasHelper, helperOf, helperSources } from "./toolchain.ts";

async function compile(toolchain: string, draft: string): Promise<CommandResult> {
  const built = join(draft, "built");
  mkdirSync(built);
  const config = {
    version: 1,
    out: join(draft, "out"),
    services: { fs: { use: "files", root: "/" } },
    ...attendedBy("build", {
      exec: { service: "kernel", ops: ["exec"], scope: ["sh"] },
      read: readOnly("fs", [...foldersOf(toolchain), helperSources()]),
      write: { ...readOnly("fs", [built]), ops: Object.keys(files.ops) },
    }),
    commands: { limits: { memoryMb: 8192, timeMs: 900_000 } },
  };
  const { context, lost, close } = await startAttended({ config }, join(draft, "state"), {});
  try {
    const env = { LEAN_NUM_THREADS: "1", LEAN_STACK_SIZE_KB: "65536" };
    const command = {
      args: [join(helperSources(), "build.sh"), toolchain],
      cwd: built,
      env,
      mergeStderr: true,
    };
    const lend = { read: context.handle("read"), write: context.handle("write") };
    return await Promise.race([
      lost,
      context.handle("exec").call<CommandResult>("exec", "sh", command, { lend }),
    ]);
  } finally {
    await close();
  }
}

/** Gives the helper's path. It is built once. */
export async function buildHelper(toolchain: string, say: (progress: string) => void): Promise<string> {
  const helper = helperOf(toolchain);
  if (hasHelper(toolchain)) return helper;
  say(`building the Lean helper for ${toolchain}. This takes about half a minute, once`);
  let draft: string | undefined;
  try {
    makeFolder(dirname(helper));
    // Built beside its place and then moved, so that no run sees half of it.
    draft = mkdtempSync(`${dirname(helper)}.`);
    const { status, stdout } = await compile(toolchain, draft);
    if (status !== 0)
      throw new SetupError(
        `the Lean helper does not build with ${toolchain} (status ${status}). It is written for Lean 4.33, so use a toolchain near that.\n${stdout.slice(0, 2000)}`,
      );
    renameSync(join(draft, "built/helper"), helper);
    return helper;
  } catch (error) {
    if (!errnoOf(error)) throw error;
    throw new SetupError(
      `cannot keep the Lean helper: ${messageOf(error)}. Set XDG_CACHE_HOME to a folder that you can write.`,
    );
  } finally {
    if (draft) rmSync(draft, { recursive: true, force: true });
  }
}
