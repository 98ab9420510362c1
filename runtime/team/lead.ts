/** Drives a team's lead: a turn, then sleep until the channel wakes it. */
import type { Ending } from "../../agents/loop/interface.ts";
import type { Channel } from "./channel.ts";
import type { Seat } from "./seat.ts";

/** Failed turns in a row, after which an agent is not started again. */
export const mostFailures = 3;
/** Turns in a row that leave nobody at work, and the work not done. */
export const mostReminders = 2;

export const afterFailure = ({ error }: Ending): string =>
  `[Your turn was cut short: ${error}. Go on where you were.]`;

/** Whether another turn could end differently. */
export const canGoOn = ({ stop }: Ending): boolean => stop === "failed" || stop === "length";

export interface Leading {
  /** Without one, it sleeps until it is first woken. */
  opening?: string;
  /** Aborts when the work is done, or is stopped. */
  signal: AbortSignal;
  /** While this is true, a waking message will come. So post one whenever it becomes false. */
  othersAreWorking(): boolean;
  /** What the lead is told if it ends a turn while nobody works. */
  reminder(): string;
}

/** Gives why the lead can do no more, or nothing once `signal` aborts. */
export async function lead(seat: Seat, channel: Channel, leading: Leading): Promise<string | undefined> {
  const { signal, othersAreWorking } = leading;
  let prompt = leading.opening;
  let [failures, reminders] = [0, 0];
  for (;;) {
    if (prompt === undefined && (channel.isRinging() || othersAreWorking())) {
      await channel.woken(signal);
      reminders = 0;
      prompt = `[From the team's channel:]\n${channel.digest()}`;
    }
    if (signal.aborted) return undefined;
    if (prompt === undefined && ++reminders > mostReminders)
      return `the ${seat.name} ended without finishing the work`;
    prompt ??= [leading.reminder(), channel.digest()].join("\n").trimEnd();

    const hint = () => seat.state() === "working" && seat.note("[A new message is in the channel.]");
    channel.bell.once("wake", hint);
    const ending = await seat.prompt(prompt, signal).finally(() => channel.bell.off("wake", hint));
    if (signal.aborted) return undefined;
    const hasFailed = ending.stop !== "answered";
    failures = hasFailed ? failures + 1 : 0;
    if (hasFailed && (!canGoOn(ending) || failures >= mostFailures))
      return `the ${seat.name} stopped: ${ending.error}`;
    prompt = hasFailed ? afterFailure(ending) : undefined;
  }
}
