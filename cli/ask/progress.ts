/** Stages and reasoning, on standard error. One agent has the floor at a time, and what others say waits for its end. */
import type { AnswerEvent } from "../../runtime/ask/types.ts";
import { breakSilences } from "../silence.ts";
import { clipped, inert, paint, readable } from "../text.ts";

export function createProgress(write: (text: string) => unknown, stream: NodeJS.WriteStream) {
  /** The first has the floor. */
  const speakers: { agent: string; held: string; ended: boolean; kind?: string }[] = [];
  const lines: string[] = [];
  let [midLine, isHeld] = [false, false];
  let [stage, stageBegan] = ["", 0];

  function put(text: string): void {
    if (!text) return;
    write(text);
    midLine = !text.endsWith("\n");
    silences.heard();
  }
  const endLine = () => put(midLine ? "\n" : "");

  function flush(): void {
    if (isHeld) return;
    for (let [first] = speakers; first; [first] = speakers) {
      // A bar marks a model's lines, so that none can pose as one of ours.
      for (const piece of first.held.match(/[^\n]*\n|[^\n]+/g) ?? []) put(midLine ? piece : `│ ${piece}`);
      first.held = "";
      if (!first.ended) return;
      endLine();
      speakers.shift();
    }
    put(lines.splice(0).join(""));
  }

  function line(text: string, style: Parameters<typeof paint>[0] = "dim"): void {
    lines.push(`${paint(style, inert(text), stream)}\n`);
    flush();
  }

  function sayItGoesOn(seconds: number): void {
    endLine();
    put(`${paint("dim", `  ${stage} goes on, at ${seconds} s`, stream)}\n`);
  }
  const silences = breakSilences(sayItGoesOn, () => isHeld);

  function onEvent(event: AnswerEvent): void {
    const at = `[${event.elapsedSeconds.toFixed(1).padStart(6)} s]`;
    const speaker = "agent" in event ? speakers.findLast(({ agent }) => agent === event.agent) : undefined;
    if (event.type === "stage") {
      [stage, stageBegan] = [event.stage, event.elapsedSeconds];
      line(`${at} ${stage}${event.round > 1 ? `, round ${event.round}` : ""}`, "cyan");
    } else if (event.type === "stage_ended")
      line(`${at}   ${event.outcome}, after ${(event.elapsedSeconds - stageBegan).toFixed(1)} s`);
    else if (event.type === "agent") speakers.push({ agent: event.agent, held: "", ended: false });
    else if (event.type === "agent_ended" && speaker) speaker.ended = true;
    else if ((event.type === "reasoning" || event.type === "text") && speaker) {
      const title = `${speaker.kind ? "\n" : ""}── ${event.agent} ${event.type === "text" ? "writes" : "thinks"} ──\n`;
      speaker.held += (speaker.kind === event.type ? "" : title) + readable(event.text);
      speaker.kind = event.type;
    } else if (event.type === "evidence") {
      const { id, tool, verdict, value, error } = event.evidence;
      line(clipped(`${at}   ${id} ${tool}: ${error ?? verdict ?? value}`, 200));
    } else if (event.type === "issue")
      line(clipped(`${at}   ${event.issue.id} ${event.issue.ruling}: ${event.issue.text}`, 200));
    else if (event.type === "warning") line(`${at} ${event.text}`, "yellow");
    flush();
  }

  return {
    onEvent,
    note: (text: string) => line(text),
    /** Keeps the screen for a question, until the function that it gives is called. */
    hold(): () => void {
      endLine();
      isHeld = true;
      return () => {
        isHeld = false;
        flush();
      };
    },
    close(): void {
      silences.stop();
      for (const speaker of speakers) speaker.ended = true;
      isHeld = false;
      flush();
    },
  };
}
