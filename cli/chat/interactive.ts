/** The chat at a terminal. */

import { openHistory } from "../../runtime/chat/history.ts";
import type { ChatOptions, TurnResult } from "../../runtime/chat/types.ts";
import { openWarm } from "../../runtime/conversation/index.ts";
import { Refused, SetupError } from "../../runtime/errors.ts";
import { shown, stateFolderOf } from "../../runtime/places.ts";
import { terminalIsOurs } from "../../runtime/terminal.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { cannotSuspend, onEndingSignals } from "../signals.ts";
import { clipped, inert, inertLines, paint, say } from "../text.ts";
import { type Keyboard, openKeyboard } from "./keyboard.ts";
import { createQuestions } from "./questions.ts";
import { runSlash, slashOf } from "./slash.ts";
import { createView, usageLine, type View } from "./view.ts";

type Turn = (options: { signal: AbortSignal }) => Promise<TurnResult>;

function recap(view: View, options: ChatOptions, id: string): void {
  using history = openHistory(stateFolderOf(options), false);
  const messages = history.context(id);
  for (const [role, label] of Object.entries({ user: "It was last told", assistant: "It last said" })) {
    const { text } = messages.findLast((message) => message.role === role && message.text) ?? {};
    if (text) view.note(`${label}: ${clipped(text, 300)}`);
  }
}

export async function converse(options: ChatOptions): Promise<number> {
  let screen: Pick<Keyboard, "write"> = process.stdout;
  const view = createView((text) => screen.write(text), process.stdout, { streams: true, canGrant: true });
  await terminalIsOurs();
  const { conversation, exploration } = await openWarm({
    ...options,
    supervised: true,
    onEvent: view.onEvent,
    onWarning: (message) => view.line(inert(message), "yellow"),
    onApproval: (approval) => questions.ask(approval),
  });

  const ended = Promise.withResolvers<void>();
  const turns: Turn[] = [];
  let running: AbortController | undefined;
  let working: Promise<void> = Promise.resolve();
  let spoke = options.resume !== undefined;
  let warned = false;

  function explain(error: unknown): void {
    if (error instanceof Refused || error instanceof SetupError || error instanceof NucleusError)
      view.aside([paint("red", inertLines(error.message), process.stdout)]);
    else ended.reject(error);
  }

  async function work(): Promise<void> {
    keyboard.setPrompt(undefined);
    for (let turn = turns.shift(); turn; turn = turns.shift()) {
      running = new AbortController();
      const { signal } = running;
      const result = await view.during(() => turn({ signal })).catch(explain);
      if (result?.stop === "cancelled") view.line("Stopped. The conversation is kept.", "yellow");
      else if (result && !result.ok) view.line(inert(`The turn did not finish: ${result.error}`), "red");
      if (result) view.note(usageLine(result.usage));
    }
    running = undefined;
    keyboard.setPrompt("> ");
  }

  function enqueue(turn: Turn): void {
    turns.push(turn);
    if (running) return view.note("That is sent when this turn ends.");
    questions.reset();
    working = work();
  }

  function stop(): void {
    turns.length = 0;
    running?.abort();
  }

  const chat = {
    conversation,
    exploration,
    compact: () => enqueue(conversation.compact),
    exit: () => keyboard.close(),
  };
  const keyboard = openKeyboard({
    onMessage(text) {
      warned = false;
      const [, name, argument] = slashOf(text) ?? [];
      if (name) {
        runSlash(chat, name, argument).then((lines) => lines.length > 0 && view.aside(lines), explain);
      } else if (!questions.take(text) && text.trim()) {
        spoke = true;
        enqueue((given) => conversation.send(text, given));
      }
    },
    onInterrupt() {
      if (running) return stop();
      if (keyboard.setAside()) return keyboard.setPrompt("> ");
      if (warned) return keyboard.close();
      warned = true;
      view.note("Press Ctrl-C again to exit.");
    },
    onSuspend: () => view.note(cannotSuspend),
    onEnd: ended.resolve,
  });
  screen = keyboard;
  const questions = createQuestions(keyboard, view);
  onEndingSignals((signal) => (signal === "SIGINT" && running ? stop() : keyboard.close()));

  const { project, model, out } = conversation.status();
  const opening = options.resume === undefined ? "Conversation" : "Resumed conversation";
  view.note(`${opening} ${conversation.id}, with ${model}, in ${project}. /help lists the commands.`);
  if (options.resume !== undefined) recap(view, options, conversation.id);
  keyboard.setPrompt("> ");
  try {
    await ended.promise;
  } finally {
    keyboard.close();
    stop();
    await working;
    await conversation.close();
  }
  if (spoke) say(`recorded in ${shown(out)}\nTo go on, add to the same command: --resume ${conversation.id}`);
  return 0;
}
