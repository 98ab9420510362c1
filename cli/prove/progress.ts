/** How a search is going: a line for each find, and on a terminal a last line that says what each worker is at. */

import type { SearchEvent } from "../../runtime/prove/types.ts";
import { clipped, counted, inert } from "../text.ts";
import { cutTo } from "../width.ts";

const clearLine = "\r\x1b[K";
const quietSeconds = 15;

export function createProgress(stream: NodeJS.WriteStream, label: string, quiet = false) {
  const isLive = !quiet && stream.isTTY && process.env.TERM !== "dumb";
  let state = "loading";
  let seconds = 0;
  const status = () => inert(`${label}  ${seconds} s  ${state}`);

  function draw(): void {
    // A line that wrapped could not be cleared.
    if (isLive) stream.write(clearLine + cutTo(status(), (stream.columns || 80) - 1));
  }
  function note(text: string): void {
    if (!quiet) stream.write(`${isLive ? clearLine : ""}${inert(clipped(text, 300))}\n`);
  }
  const timer = setInterval(() => {
    if (++seconds % quietSeconds === 0 && !isLive) note(status());
    draw();
  }, 1000).unref();
  if (!isLive) note(`searching ${label}`);
  draw();

  return {
    onEvent(event: SearchEvent): void {
      if (event.type === "lemma") note(`lemma ${event.statement}`);
      else if (event.type === "plan") note(`plan for goal ${event.goal}: ${event.plan}`);
      else if (event.type === "notice") note(event.text);
      else {
        const counts = [counted(event.moves, "move"), counted(event.goals, "goal"), `${event.lemmas} proved`];
        state = `${counts.join(", ")}  ${event.running.map(({ goal, move }) => `[${move} ${goal}]`).join(" ")}`;
      }
      draw();
    },
    show(text: string): void {
      state = text;
      draw();
    },
    /** For other text on the same screen. */
    above(write: () => void): void {
      if (isLive) stream.write(clearLine);
      write();
      draw();
    },
    close(): void {
      clearInterval(timer);
      if (isLive) stream.write(clearLine);
    },
  };
}
