import { bareSurroundings } from "../../runtime/chat/plan.ts";
import { placeOf } from "../../runtime/memory/place.ts";
import { openStore } from "../../runtime/memory/store.ts";
import type { AgentFlags } from "../chat/options.ts";
import { say } from "../text.ts";

/** The memory of the project that the flags name. */
export function openMemory(flags: AgentFlags) {
  const around = bareSurroundings({ ...flags, onWarning: say });
  const store = openStore(placeOf(around));
  return { around, store, [Symbol.dispose]: store[Symbol.dispose] };
}
