/** What the operator gives every command, besides its mounts. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { defaultCommandLimits, type Policy } from "../../kernel/core/policy.ts";
import type { CommandLimits } from "../../sdk/command.ts";
import { findShipped, type Launchable, type ShippedProgram } from "../host.ts";
import { contains, shown } from "../places.ts";
import type { Document } from "./document.ts";
import { existing, passedVariables } from "./reading.ts";

const systemPath = ["/usr/local/bin", "/usr/bin", "/bin"];
const shippedFolder = "/nucleus/bin";

export function readCommands(
  document: Document,
  base: string,
  { toolchains = [], env = [], limits }: { toolchains?: string[]; env?: string[]; limits?: CommandLimits },
  { guarded, hidden, programs }: { guarded: string[]; hidden: string[]; programs: ShippedProgram[] },
): { policy: Policy["commands"]; commands: Launchable["commands"] } {
  const folders = toolchains.map((written, index) => {
    const at = ["commands", "toolchains", index];
    const folder = existing(document, at, base, written, "folder");
    const clash = folder === "/" ? folder : guarded.find((path) => contains(path, folder));
    if (clash) document.fault(at, `${shown(clash)} holds records or keys. Name the toolchain's own folder`);
    return folder;
  });
  const executables = folders.flatMap((folder) => {
    const usual = ["shims", "bin"].map((name) => join(folder, name)).filter(existsSync);
    return usual.length > 0 ? usual : [folder];
  });
  // One that is missing fails only the call that needs it, and doctor reports it.
  const shipped = [...new Set(programs)].flatMap((name) => {
    const source = findShipped(name);
    return source ? [{ source, at: `${shippedFolder}/${name}` }] : [];
  });
  if (shipped.length > 0) executables.push(shippedFolder);
  return {
    policy: { toolchains: folders, env, limits: { ...defaultCommandLimits, ...limits } },
    commands: {
      toolchains: [...folders.map((source) => ({ source, at: source, hide: hidden })), ...shipped],
      env: {
        PATH: [...executables, ...systemPath].join(":"),
        HOME: "/tmp",
        LANG: "C.UTF-8",
        ...passedVariables(document, ["commands", "env"], env),
      },
    },
  };
}
