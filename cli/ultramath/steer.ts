/** What the person can type to an exploration, in its own terminal or after /ultramath in a chat. */
import { Refused } from "../../runtime/errors.ts";
import type { Running } from "../../runtime/ultramath/types.ts";
import { person } from "../approve.ts";
import { inertIndented } from "../text.ts";

/** Gives the lines to show. Throws a `Refused` or a `NucleusError`. */
export function steer(running: Running, line: string): string[] {
  const [, command, argument = ""] = /^\/([a-z]+)(?:\s+(.*))?$/.exec(line.trim()) ?? [];
  if (!command) running.tell(line, "person");
  else if (command === "stop" && !argument) running.stop();
  else if ((command === "show" || command === "confirm") && /^\d+$/.test(argument)) {
    if (command === "confirm") running.confirm(Number(argument), person());
    return running.show(Number(argument)).split("\n").map(inertIndented);
  } else throw new Refused("write a message for the coordinator, /show ENTRY, /confirm ENTRY or /stop.");
  return [];
}
