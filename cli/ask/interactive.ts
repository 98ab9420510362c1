/** One question after another. Each is answered by itself, with no memory of the others. */
import { EventEmitter, on } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { requireRunDir } from "../../runtime/ask/run-dir.ts";
import type { AnswerOptions } from "../../runtime/ask/types.ts";
import { SetupError } from "../../runtime/errors.ts";
import { terminalIsOurs } from "../../runtime/terminal.ts";
import { openKeyboard } from "../chat/keyboard.ts";
import { createQuestions } from "../chat/questions.ts";
import { cannotSuspend, onEndingSignals } from "../signals.ts";
import { say } from "../text.ts";
import { askOnce, type Showing } from "./once.ts";

const help =
  "Type a question. :paste takes several lines, up to one that is :end. :again asks the last one again, and :quit ends.";

export async function askInteractively(
  options: AnswerOptions,
  showing: Omit<Showing, "approver">,
): Promise<number> {
  const { stdin, stderr } = process;
  const runDir = options.runDir && requireRunDir(options.runDir);
  const input = new EventEmitter();
  const lines = on(input, "line", { close: ["end"] });
  let running: AbortController | undefined;
  let questions: ReturnType<typeof createQuestions> | undefined;
  let isOver = false;

  function end(): void {
    isOver = true;
    running?.abort();
    input.emit("end");
  }
  const interrupt = () => (running ? running.abort() : end());
  const onMessage = (line: string) => void (questions?.take(line) || input.emit("line", line));
  const onEnd = () => void input.emit("end");
  await terminalIsOurs();
  const keyboard =
    stdin.isTTY && stderr.isTTY
      ? openKeyboard(
          { onMessage, onEnd, onInterrupt: interrupt, onSuspend: () => say(cannotSuspend) },
          stderr,
        )
      : undefined;
  const piped = keyboard
    ? undefined
    : createInterface({ input: stdin }).on("line", onMessage).on("close", onEnd);
  onEndingSignals((signal) => (signal === "SIGINT" ? interrupt() : end()));
  const approver: Showing["approver"] = (screen) => {
    questions = keyboard && createQuestions(keyboard, screen);
    return { ask: questions?.ask };
  };

  let [count, last] = [0, ""];
  async function answer(question: string): Promise<void> {
    last = question;
    running = new AbortController();
    keyboard?.setPrompt(undefined);
    try {
      const own = { ...options, signal: running.signal, runDir: runDir && join(runDir, String(++count)) };
      await askOnce(question, own, { ...showing, approver, keyboard, compact: true });
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      say(error.message);
    } finally {
      running = undefined;
    }
  }

  let pasted: string[] | undefined;
  say(help);
  keyboard?.setPrompt("? ");
  try {
    for await (const [line] of lines as AsyncIterable<[string]>) {
      const word = line.trim();
      if (isOver || (word === ":quit" && !pasted)) break;
      if (pasted && word !== ":end") pasted.push(line);
      else if (pasted) await answer(pasted.splice(0).join("\n"));
      else if (word === ":again") await (last ? answer(last) : say("nothing has been asked yet."));
      else if (word === ":paste") pasted = [];
      else if (/^:\w+$/.test(word)) say(`there is no command ${word}. ${help}`);
      else if (word) await answer(line);
      if (word === ":end") pasted = undefined;
      keyboard?.setPrompt(pasted ? ". " : "? ");
    }
    if (pasted?.length && !isOver) await answer(pasted.join("\n"));
  } finally {
    keyboard?.close();
    piped?.close();
    if (piped) stdin.destroy();
  }
  return 0;
}
