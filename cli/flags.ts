/** What the definitions of the commands share. */
import { InvalidArgumentError } from "commander";

export const json = ["--json", "print one JSON object"] as const;
export const stateDir = [
  "--state-dir <dir>",
  "where keys and conversations are kept (default: $XDG_STATE_HOME/nucleus)",
] as const;

export const collect = (value: string, earlier: string[] = []) => [...earlier, value];

/** Each command's code is loaded only when it is the one that runs. */
export const exiting =
  <Args extends unknown[]>(command: (...args: Args) => Promise<number>) =>
  async (...args: Args) => {
    process.exitCode = await command(...args);
  };

export function seconds(text: string): number {
  if (Number(text) > 0 && Number(text) <= 300_000) return Number(text);
  throw new InvalidArgumentError("It must be a number of seconds, above 0 and at most 300000.");
}

export const between = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  const range = most === Number.MAX_SAFE_INTEGER ? `, ${least} or more` : ` from ${least} to ${most}`;
  throw new InvalidArgumentError(`It must be a whole number${range}.`);
};

export const atLeast = (least: number) => between(least, Number.MAX_SAFE_INTEGER);
