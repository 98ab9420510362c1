/** One question: progress, then the answer on standard output, and last the tokens. */
import { answerQuestion } from "../../runtime/ask/index.ts";
import type { Answer, AnswerOptions } from "../../runtime/ask/types.ts";
import { shown } from "../../runtime/places.ts";
import { usageLine } from "../chat/view.ts";
import { inert, inertJson, print } from "../text.ts";
import { createProgress } from "./progress.ts";
import { answerLines } from "./render.ts";

export interface Showing {
  json?: boolean;
  quiet?: boolean;
  /** One line of JSON for each answer. */
  compact?: boolean;
  /** Progress goes through a line editor that is open, or a key would erase the unfinished line. */
  keyboard?: { write(text: string): void };
  /** Gives the way to ask the person, who needs the screen for that. */
  approver(screen: Pick<ReturnType<typeof createProgress>, "hold" | "note">): {
    ask?: AnswerOptions["onApproval"];
    close?(): void;
  };
}

export async function askOnce(
  question: string,
  options: AnswerOptions,
  { json, quiet, compact, keyboard, approver }: Showing,
): Promise<Answer> {
  const { stdout, stderr } = process;
  const write = (text: string) => quiet || (keyboard ?? stderr).write(text);
  const progress = createProgress(write, stderr);
  const { ask, close } = approver(progress);
  const answer = await answerQuestion(question, {
    ...options,
    onEvent: progress.onEvent,
    onApproval: ask,
  }).finally(() => {
    close?.();
    progress.close();
  });
  write("\n");
  if (json) print(inertJson(answer, compact ? undefined : 2));
  else print(...answerLines(answer, stdout));
  write(
    `${inert(`recorded in ${shown(answer.out)}`)}\n${usageLine(answer.usage)}, in ${answer.elapsedSeconds.toFixed(1)} s\n`,
  );
  return answer;
}
