import { SetupError } from "../../runtime/errors.ts";
import { forget, forgetAll, idOf } from "../../runtime/memory/by-hand.ts";
import type { AgentFlags } from "../chat/options.ts";
import { print, printJson } from "../text.ts";
import { openMemory } from "./open.ts";

export async function forgetCommand(
  written: string[],
  flags: AgentFlags & { all?: boolean },
): Promise<number> {
  if (written.length > 0 === Boolean(flags.all))
    throw new SetupError("name the entries to forget, such as m:12, or else pass --all.");
  using memory = openMemory(flags);
  const forgotten = flags.all ? forgetAll(memory.store) : forget(memory.store, written.map(idOf));
  if (flags.json) printJson({ ok: true, forgotten });
  else print(`Forgot ${forgotten.map((id) => `m:${id}`).join(", ") || "no entry"}.`);
  return 0;
}
