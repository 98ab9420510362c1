/** A team's progress, on standard error: a line for each piece of news, and at a terminal a live table below them. */
import { createInterface } from "node:readline";
import type { Approval } from "../../runtime/chat/types.ts";
import { newsOf } from "../../runtime/team/news.ts";
import type { TeamEvent, TeamStatus } from "../../runtime/team/types.ts";
import { terminalIsOurs } from "../../runtime/terminal.ts";
import { type Keyboard, openKeyboard } from "../chat/keyboard.ts";
import { createQuestions } from "../chat/questions.ts";
import { cannotSuspend, onEndingSignals } from "../signals.ts";
import { inert, paint } from "../text.ts";
import { cutTo, wrapped } from "../width.ts";
import { heading, seatLines } from "./table.ts";

const drawMs = 250;
const quietSeconds = 15;

export interface Watching {
  quiet?: boolean;
  /** Nothing until the team has started. */
  status(): TeamStatus | undefined;
  /** With this, the person can type while the team works. `hint` says what for. */
  input?: { hint: string; onLine(line: string): void };
}

type Style = Parameters<typeof paint>[0];

function styleOf(event: TeamEvent): Style {
  if (event.type === "post") return event.post.type === "failure" ? "red" : "dim";
  return event.type === "retry" ? "yellow" : "reset";
}

/** Ctrl-C and the ending signals abort its `signal`. */
export function watchTeam({ quiet, status, input }: Watching) {
  const { stdin, stderr } = process;
  const stop = new AbortController();
  const began = Date.now();
  const seconds = () => Math.floor((Date.now() - began) / 1000);
  const clock = () => `${Math.floor(seconds() / 60)}:${String(seconds() % 60).padStart(2, "0")}`;
  const hasTerminal = stdin.isTTY && stderr.isTTY;
  let keyboard: Keyboard | undefined;
  let held: string[] | undefined;
  let drawn = "";
  let [isOpen, toldAt] = [true, 0];

  function tell(text: string, style: Style): void {
    const painted = `${paint(style, wrapped(inert(text), stderr), stderr)}\n`;
    if (held) held.push(painted);
    else (keyboard ?? stderr).write(painted);
  }
  const line = (text: string, style: Style = "dim") => void (quiet || tell(text, style));

  function draw(): void {
    const now = status();
    if (!now || held || quiet) return;
    if (keyboard && process.env.TERM !== "dumb") {
      // A table that wrapped or scrolled could not be cleared.
      const width = (stderr.columns || 80) - 1;
      const top = paint("bold", cutTo(`${clock()}  ${heading(now)}`, width), stderr);
      const rows = seatLines(now, width, Math.max(2, (stderr.rows || 24) - 8));
      const last = input ? `${paint("dim", cutTo(input.hint, width), stderr)}\n> ` : "";
      const table = ["", top, ...rows, last].join("\n");
      if (table !== drawn) keyboard.setPrompt(table);
      drawn = table;
    } else if (seconds() - toldAt >= quietSeconds) {
      toldAt = seconds();
      (keyboard ?? stderr).write(`${[`${clock()}  ${heading(now)}`, ...seatLines(now, 160)].join("\n  ")}\n`);
    }
  }

  function hold(): () => void {
    const mine: string[] = [];
    held = mine;
    keyboard?.setPrompt(undefined);
    return () => {
      [held, drawn] = [undefined, ""];
      (keyboard ?? stderr).write(mine.join(""));
    };
  }

  function takeKeyboard() {
    const onMessage = (text: string) => void (questions.take(text) || (text.trim() && input?.onLine(text)));
    const onEnd = () => {
      keyboard = undefined;
    };
    keyboard = openKeyboard(
      { onMessage, onEnd, onInterrupt: () => stop.abort(), onSuspend: () => line(cannotSuspend) },
      stderr,
    );
    const questions = createQuestions(keyboard, { hold, note: line });
    return questions;
  }

  const asking = hasTerminal ? terminalIsOurs().then(() => (isOpen ? takeKeyboard() : undefined)) : undefined;
  const piped = input && !stdin.isTTY ? createInterface({ input: stdin }) : undefined;
  piped?.on("line", (text) => text.trim() && input?.onLine(text));
  const timer = setInterval(draw, drawMs);
  onEndingSignals(() => stop.abort());

  return {
    signal: stop.signal,
    line,
    /** An answer to the person, in lines that are safe to print. */
    aside: (lines: string[]) =>
      void (lines.length > 0 && (keyboard ?? stderr).write(`${lines.join("\n")}\n`)),
    /** For the team's options. */
    listeners: {
      onWarning: (text: string) => tell(text, "yellow"),
      onEvent(event: TeamEvent): void {
        const news = newsOf(event);
        if (news) line(news, styleOf(event));
      },
      onApproval: asking && (async (approval: Approval) => (await (await asking)?.ask(approval)) ?? false),
    },
    /** Before the result is printed. */
    close(): void {
      isOpen = false;
      clearInterval(timer);
      keyboard?.setAside();
      keyboard?.setPrompt(undefined);
      keyboard?.close();
      piped?.close();
      if (piped) stdin.destroy();
    },
  };
}
