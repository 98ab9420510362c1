/** A filter for the timeline, from what a person wrote. */
import * as z from "zod";
import { SetupError } from "../../runtime/errors.ts";
import { recordTypes } from "../formats.ts";

/** A row must pass every field that is given, and any one entry of a list. */
export interface Filter {
  /** Each with its descendants. */
  process?: string[];
  service?: string[];
  op?: string[];
  target?: string;
  decision?: string[];
  type?: string[];
  /** Both ends are included. */
  since?: string;
  until?: string;
}

const unitMs: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const isoTime = z.iso.datetime({ offset: true, local: true });

/** In the spelling of the records, so that times compare as text. */
function timeOf(flag: "since" | "until", written: string | undefined, now: number): string | undefined {
  if (written === undefined) return undefined;
  const [, amount, unit = ""] = /^(\d{1,5})([smhd])$/.exec(written) ?? [];
  if (amount) return new Date(now - Number(amount) * (unitMs[unit] ?? 0)).toISOString();
  const time = written.length === 10 ? `${written}T00:00` : written.replace(" ", "T");
  const [, clock = "", zone] = /T([\d:.]+)(.*)/.exec(time) ?? [];
  if (!isoTime.safeParse(time).success && !isoTime.safeParse(time.replace(clock, `${clock}:00`)).success)
    throw new SetupError(
      `--${flag} takes a time such as 2026-01-31T09:30:00Z, 2026-01-31 or 15m, and got "${written}".`,
    );
  // "Until 09:30" takes in that whole minute, and a date its whole day.
  const span = written.length === 10 ? unitMs.d : { 5: unitMs.m, 8: unitMs.s }[clock.length];
  return new Date(
    Date.parse(zone ? time : `${time}Z`) + (flag === "until" ? (span ?? 1) - 1 : 0),
  ).toISOString();
}

function requireAmong(flag: string, written: string[] = [], choices: string[]): void {
  const wrong = written.find((value) => !choices.includes(value));
  if (wrong !== undefined) throw new SetupError(`--${flag} takes ${choices.join(", ")}, and got "${wrong}".`);
}

export function readFilter(
  { process, service, op, target, decision, type, since, until }: Filter,
  now: number,
): Filter {
  requireAmong("decision", decision, ["allow", "deny", "ask"]);
  requireAmong("type", type, recordTypes);
  if (target === "") throw new SetupError('--target is empty. "." stands for everything.');
  return {
    ...{ service, op, target, decision, type },
    process: process?.map((path) => path.replace(/\/+$/, "")),
    since: timeOf("since", since, now),
    until: timeOf("until", until, now),
  };
}
