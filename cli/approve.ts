/** Asks at the terminal, one call at a time. */
import { userInfo } from "node:os";
import { createInterface } from "node:readline";
import type { Verdict } from "../kernel/core/state.ts";
import type { Approval } from "../runtime/chat/types.ts";
import { terminalIsOurs } from "../runtime/terminal.ts";
import { diffLines, inert } from "./text.ts";

const accessWords = { none: "hidden", read: "read-only", write: "writable" };
/** What was typed before a question is read and dropped for this long, so that it answers nothing unseen. */
export const drainMs = 100;

export const isYes = (line: string): boolean => /^y(es)?$/i.test(line.trim());

/** The whole call, never shortened. The last line repeats its start, which long arguments may have scrolled away. */
export function questionLines(request: Approval, terminal?: NodeJS.WriteStream): string[] {
  const { process: caller, service, op, target, args, lent, command, onBehalfOf, digest, diff } = request;
  const call = `${op} ${JSON.stringify(target)} on ${service}`;
  const who = onBehalfOf.length > 0 ? `${caller}, for ${onBehalfOf.join(" and ")},` : caller;
  const mounts = command?.mounts.map(
    ({ path, access }) => `  ${`${accessWords[access]}:`.padEnd(10)} ${JSON.stringify(path)}`,
  );
  const hosts = (command?.network ?? []).map(
    ({ scope, except }) =>
      `  reaches:   ${scope.includes(".") ? "every public host" : JSON.stringify(scope)}${except.length > 0 ? `, but for ${JSON.stringify(except)}` : ""}`,
  );
  const details = [
    `${who} asks to ${call}`,
    ...(mounts ?? lent.map((loan) => `  lending:   ${JSON.stringify(loan)}`)),
    ...hosts,
    ...(command?.cwd ? [`  folder:    ${JSON.stringify(command.cwd)}`] : []),
    ...(args === undefined || diff ? [] : [`  arguments: ${JSON.stringify(args)}`]),
    `  digest:    ${digest}`,
  ];
  const change = terminal ? diffLines(diff ?? "", terminal) : (diff?.trimEnd().split("\n").map(inert) ?? []);
  return [
    ...details.map(inert),
    ...change.map((line) => `  ${line}`),
    inert(`Allow ${who} to ${call}, once?`),
  ];
}

export const question = (request: Approval): string =>
  `\n${questionLines(request, process.stderr).join("\n")} [y/N] `;

export function person(): string {
  try {
    return `${userInfo().username} at the terminal`;
  } catch {
    return `uid ${process.getuid?.()} at the terminal`; // A container's user often has no name.
  }
}

export function createTerminalApprover<Request extends Approval>(
  decide: (request: Request, verdict: Verdict) => void,
  holdScreen: () => () => void,
) {
  const waiting: Request[] = [];
  let current: { request: Request; release(): void } | undefined;
  let reader: ReturnType<typeof createInterface> | undefined;
  let inputEnded = false;
  let draining = false;
  let closed = false;

  function answer(line: string): void {
    if (!current) return;
    const { request, release } = current;
    current = undefined;
    release();
    if (!request.signal.aborted) decide(request, { approved: isYes(line), by: person() });
    next();
  }

  function listen(): void {
    // The terminal keeps its own line editing, so Ctrl-C stays a signal.
    reader ??= createInterface({ input: process.stdin, terminal: false })
      .on("line", answer)
      .on("close", () => {
        inputEnded = true;
        if (!closed) answer("");
      });
  }

  function next(): void {
    // A withdrawn question keeps its turn, so that a "y" meant for it cannot approve the one after.
    if (current?.request.signal.aborted && waiting.length === 1) {
      process.stderr.write("Another call is waiting. Press Enter to see it. ");
    }
    if (current || closed || draining || waiting.length === 0) return;
    draining = true;
    void terminalIsOurs().then(() => {
      if (closed) return;
      listen();
      // The immediate lets input be read even if the timer fired at once, after a long turn of the kernel's.
      setTimeout(() => setImmediate(show), drainMs);
    });
  }

  function show(): void {
    draining = false;
    for (const request of inputEnded ? waiting.splice(0) : []) {
      decide(request, { approved: false, by: "kernel", reason: "the terminal's input has ended" });
    }
    const request = waiting.shift();
    if (!request || closed) return;
    const release = holdScreen();
    current = { request, release };
    process.stderr.write(question(request));
    request.signal.addEventListener("abort", () => {
      if (current?.request !== request) return;
      process.stderr.write(
        `\nThat call has ended.${waiting.length > 0 ? " Press Enter for the next." : ""}\n`,
      );
      release();
    });
  }

  return {
    ask(request: Request): void {
      waiting.push(request);
      request.signal.addEventListener(
        "abort",
        () => waiting.includes(request) && waiting.splice(waiting.indexOf(request), 1),
      );
      next();
    },
    close(): void {
      closed = true;
      reader?.close();
    },
  };
}

/** For a front that awaits each answer. With no terminal there is no `ask`. */
export function askAtTerminal(holdScreen: () => () => void = () => () => {}) {
  const approver = createTerminalApprover<Approval & { answer(approved: boolean): void }>(
    ({ answer }, { approved }) => answer(approved),
    holdScreen,
  );
  const ask = (approval: Approval) => new Promise<boolean>((answer) => approver.ask({ ...approval, answer }));
  return { ask: process.stdin.isTTY && process.stderr.isTTY ? ask : undefined, close: approver.close };
}
