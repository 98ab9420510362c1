/** A line editor that stays open while output arrives, and keeps the two apart. */
import { clearScreenDown, createInterface, cursorTo, type Key, moveCursor } from "node:readline";

export interface Keys {
  /** A whole message, which may have several lines. */
  onMessage(text: string): void;
  onInterrupt(): void;
  onSuspend(): void;
  onEnd(): void;
}

const markPastes = (on: boolean) => `\x1b[?2004${on ? "h" : "l"}`;
const continuation = ". ";

export type Keyboard = ReturnType<typeof openKeyboard>;

export function openKeyboard(keys: Keys, output: NodeJS.WriteStream = process.stdout) {
  const { stdin: input } = process;
  const editor = createInterface({ input, output, prompt: "", historySize: 200 });
  /** What stands before the cursor while the person is awaited. Nothing while the agent has the floor. */
  let prompt: string | undefined;
  /** The editor's line is on the screen, below all output. */
  let drawn = false;
  /** Output's unfinished last line: on the screen, or waiting for its end while the editor's line is there. */
  let midLine = false;
  let waiting = "";
  let earlierLines: string[] = [];
  let pasting = false;
  let continues = false;
  const ending = new AbortController();

  function draw(): void {
    if (ending.signal.aborted) return;
    editor.setPrompt(earlierLines.length > 0 ? continuation : (prompt ?? "> "));
    // The editor first moves up by the rows that it believes it fills.
    if (!drawn) output.write("\n".repeat(Number(midLine) + editor.getCursorPos().rows));
    [drawn, midLine] = [true, false];
    editor.prompt(true);
  }

  function erase(): void {
    if (!drawn) return;
    moveCursor(output, 0, -editor.getCursorPos().rows);
    cursorTo(output, 0);
    clearScreenDown(output);
    drawn = false;
  }

  const isWanted = () => prompt !== undefined || editor.line !== "" || earlierLines.length > 0;

  function write(text: string): void {
    waiting += text;
    const end = isWanted() ? waiting.lastIndexOf("\n") + 1 : waiting.length;
    if (end === 0) return;
    erase();
    output.write(waiting.slice(0, end));
    midLine = waiting[end - 1] !== "\n";
    waiting = waiting.slice(end);
    if (isWanted()) draw();
  }

  function setLine(text: string): void {
    if (ending.signal.aborted) return;
    if (!drawn) draw();
    editor.write(null, { ctrl: true, name: "e" });
    editor.write(null, { ctrl: true, name: "u" });
    editor.write(text);
  }

  input.prependListener("keypress", (_: string, { name, meta }: Key = {}) => {
    if (name === "paste-start" || name === "paste-end") pasting = name === "paste-start";
    if (!drawn) draw();
    if (meta && name === "return") {
      continues = true;
      editor.write(null, { name });
    }
  });
  editor.on("line", (line) => {
    drawn = false;
    const escaped = !pasting && !continues && line.endsWith("\\");
    earlierLines.push(escaped ? line.slice(0, -1) : line);
    if (!pasting && !continues && !escaped) keys.onMessage(earlierLines.splice(0).join("\n"));
    continues = false;
    if (isWanted() && !drawn) draw();
  });
  editor.on("SIGINT", keys.onInterrupt).on("SIGTSTP", keys.onSuspend);
  editor.on("close", () => {
    ending.abort();
    prompt = undefined;
    output.write(markPastes(false) + (drawn ? "\n" : ""));
    drawn = false;
    keys.onEnd();
  });
  // A terminal that has gone ends the input with an error.
  editor.on("error", () => editor.close());
  output.write(markPastes(true));

  return {
    write,
    ended: ending.signal,
    setPrompt(text?: string): void {
      prompt = ending.signal.aborted ? undefined : text;
      if (isWanted()) draw();
      else erase();
      write("");
    },
    /** Takes what has been typed off the screen. The function that it gives puts it back. */
    setAside(): (() => void) | undefined {
      const [line, lines] = [editor.line, earlierLines];
      if (line === "" && lines.length === 0) return undefined;
      earlierLines = [];
      setLine("");
      return () => {
        earlierLines = lines;
        setLine(line);
      };
    },
    close: () => editor.close(),
  };
}
