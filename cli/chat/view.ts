/** Shows what the agents do, as it happens. */
import { describeCall, isMain, tagOf } from "../../runtime/chat/names.ts";
import type { ChatEvent, Usage } from "../../runtime/chat/types.ts";
import { breakSilences } from "../silence.ts";
import { clipped, counted, inert, inertIndented, paint, readable } from "../text.ts";
import { cutTo, wrapped } from "../width.ts";

export function usageLine({ inputTokens, outputTokens, cachedTokens, reasoningTokens, requests }: Usage) {
  const number = (count: number) => count.toLocaleString("en");
  const part = (count: number, what: string) => (count > 0 ? ` (${number(count)} ${what})` : "");
  const input = `${number(inputTokens)} in${part(cachedTokens, "cached")}`;
  const output = `${number(outputTokens)} out${part(reasoningTokens, "reasoning")}`;
  return `tokens: ${input}, ${output}, over ${counted(requests, "request")}`;
}

/** Without `streams`, a reply shows only if it leads to a call. */
export function createView(
  write: (text: string) => unknown,
  stream: NodeJS.WriteStream,
  { streams, canGrant }: { streams: boolean; canGrant: boolean },
) {
  let streaming: "text" | "reasoning" | undefined;
  let midLine = false;
  let held: string[] | undefined;
  let silences: ReturnType<typeof breakSilences> | undefined;
  /** The calls that have no result yet, and the one that the latest line names. */
  const open = new Map<string, string>();
  let latest: string | undefined;

  function put(text: string): void {
    silences?.heard();
    if (held) held.push(text);
    else write(text);
  }

  function endLine(): void {
    if (midLine) put("\n");
    [midLine, streaming, latest] = [false, undefined, undefined];
  }

  function line(text: string, style: Parameters<typeof paint>[0] = "dim"): void {
    endLine();
    put(`${paint(style, wrapped(text, stream), stream)}\n`);
  }

  function piece(type: "text" | "reasoning", raw: string): void {
    const text = readable(streaming === type ? raw : raw.replace(/^\n+/, ""));
    if (!text) return;
    if (streaming !== type) {
      endLine();
      if (type === "reasoning") put(paint("dim", "(thinking) ", stream));
    }
    streaming = type;
    midLine = !text.endsWith("\n");
    put(type === "reasoning" ? paint("dim", text, stream) : text);
  }

  function showResult({ agent, id, text, failed, missing }: ChatEvent & { type: "tool_result" }): void {
    const key = `${agent} ${id}`;
    const call = open.get(key);
    open.delete(key);
    if (call && latest !== key) line(`  ${call}:`);
    const lines = text.trimEnd().split(/\r?\n/);
    const kept =
      lines.length <= 4
        ? lines
        : [...lines.slice(0, 2), `… ${lines.length - 3} more lines`, ...lines.slice(-1)];
    // The advice after a refusal is for the model.
    for (const each of missing ? lines.slice(-2, -1) : kept) {
      const shown = `    ${inertIndented(clipped(each, failed ? 400 : 160))}`;
      if (failed) line(shown, "red");
      else line(cutTo(shown, stream.columns || Infinity));
    }
    if (missing)
      line(
        inert(`    The missing grant: ${missing}${canGrant ? `. To give it: /grant ${missing}` : ""}`),
        "yellow",
      );
  }

  function onEvent(event: ChatEvent): void {
    const tag = tagOf(event.agent);
    const main = isMain(event.agent);
    switch (event.type) {
      case "text":
      case "reasoning":
        return main && streams ? piece(event.type, event.text) : undefined;
      case "assistant":
        if (main && !streams && event.calls.length > 0) piece("text", event.text);
        return main ? endLine() : undefined;
      case "tool_call":
        open.set(`${event.agent} ${event.id}`, tag + describeCall(event));
        line(`• ${tag}${describeCall(event)}`, "cyan");
        latest = `${event.agent} ${event.id}`;
        return;
      case "tool_result":
        return showResult(event);
      case "retry":
        return line(
          inert(`${tag}${event.reason}. Trying again in ${Math.ceil(event.delayMs / 1000)} s`),
          "yellow",
        );
      case "context":
        return line(
          `${tag}${event.how === "pruned" ? "long results were pruned" : "the conversation was compacted"}`,
        );
      case "notice":
        return line(inert(tag + event.text), "yellow");
      case "ended":
        if (main) open.clear();
    }
  }

  return {
    onEvent,
    line,
    note: (text: string) => line(inert(text)),
    /** An answer to the person, which does not wait for a question to close. */
    aside(lines: string[]): void {
      if (!held) endLine();
      write(`${lines.join("\n")}\n`);
    },
    /** Keeps the screen for a question, until the function that it gives is called. */
    hold(): () => void {
      endLine();
      const mine: string[] = [];
      held = mine;
      return () => {
        if (held !== mine) return;
        held = undefined;
        put(mine.join(""));
      };
    },
    /** Breaks each long silence of `work`. */
    async during<Result>(work: () => Promise<Result>): Promise<Result> {
      const awaited = () => [...open.values()].at(-1) ?? "the model";
      silences = breakSilences(
        (seconds) => line(`waiting for ${awaited()} (${seconds} s into the turn)`),
        () => held !== undefined,
      );
      try {
        return await work();
      } finally {
        silences.stop();
        endLine();
      }
    },
  };
}

export type View = ReturnType<typeof createView>;
