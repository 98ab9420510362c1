/** What the person can type to an exploration, in its own terminal or after /ultramath in a chat. */
import { Refused } from "../../runtime/errors.ts";
import type { Running } from "../../runtime/ultramath/types.ts";
import { person } from "../approve.ts";
import { inertIndented } from "../text.ts";

/** Gives the lines to show. Throws a `Refused` or a `NucleusError`. */
export function steer(running: Running, line: string): string[] {
  const [, command, entry] = /^\s*\/?(show|confirm) +(\d+)\s*$/.exec(line) ?? [];
  if (command) {
    if (command === "confirm") running.confirm(Number(entry), person());
    return running.show(Number(entry)).split("\n").map(inertIndented);
  }
  if (/^\s*\/?stop\s*$/.test(line)) running.stop();
  else if (/^\/[a-z]+(\s|$)/.test(line))
    throw new Refused("write a message for the coordinator, /show ENTRY, /confirm ENTRY or /stop.");
  else running.tell(line, "person");
  return [];
}
