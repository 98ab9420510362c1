/** Asks about the calls that wait, one at a time, at the chat's own keyboard. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Approval } from "../../runtime/chat/types.ts";
import { drainMs, isYes, question } from "../approve.ts";
import type { Keyboard } from "./keyboard.ts";
import type { View } from "./view.ts";

export function createQuestions(keyboard: Keyboard, view: Pick<View, "hold" | "note">) {
  let queue: Promise<unknown> = Promise.resolve();
  let answer: ((line: string) => void) | undefined;
  /** A question was withdrawn, and a "y" meant for it must not approve the next. */
  let withdrawn = false;

  /** Nothing if the call ends first. */
  async function read(text: string, signal: AbortSignal): Promise<string | undefined> {
    const cut = text.lastIndexOf("\n") + 1;
    const typed = keyboard.setAside();
    const line = Promise.withResolvers<string | undefined>();
    const withdraw = () => line.resolve(undefined);
    signal.addEventListener("abort", withdraw);
    answer = line.resolve;
    keyboard.write(text.slice(0, cut));
    keyboard.setPrompt(text.slice(cut));
    const given = await line.promise;
    signal.removeEventListener("abort", withdraw);
    answer = undefined;
    keyboard.setAside();
    keyboard.setPrompt(undefined);
    typed?.();
    return given;
  }

  async function askNow(approval: Approval): Promise<boolean> {
    // After Ctrl-D nobody can answer, so every question is withdrawn, and its call is rejected.
    const signal = AbortSignal.any([approval.signal, keyboard.ended]);
    // Keys that are already on their way were not meant for this.
    await sleep(drainMs);
    if (signal.aborted) return false;
    const release = view.hold();
    if (withdrawn) await read("Another call is waiting. Press Enter to see it. ", signal);
    const line = signal.aborted ? undefined : await read(question(approval), signal);
    release();
    withdrawn = line === undefined;
    if (withdrawn) view.note("That call has ended.");
    return isYes(line ?? "");
  }

  return {
    ask(approval: Approval): Promise<boolean> {
      const asked = queue.then(() => askNow(approval));
      queue = asked;
      return asked;
    },
    /** False if no question is open. */
    take(line: string): boolean {
      const open = answer;
      answer = undefined;
      open?.(line);
      return open !== undefined;
    },
    /** A new prompt shows that the person has seen the screen since. */
    reset(): void {
      withdrawn = false;
    },
  };
}
