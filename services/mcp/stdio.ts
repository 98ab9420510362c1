/** A stdio server: one long `exec`, with a JSON-RPC message on each line. */

import { Buffer } from "node:buffer";
import { PassThrough } from "node:stream";
import { deserializeMessage, SdkError, SdkErrorCode, type Transport } from "@modelcontextprotocol/client";
import type { CommandChunk, CommandResult, ExecArgs } from "../../sdk/command.ts";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { Handle } from "../../sdk/index.ts";
import { piecesOf } from "../../sdk/json-pipe.ts";
import { splitLines } from "../../sdk/lines.ts";
import { quoted } from "../../sdk/quote.ts";
import { cureFor } from "./cures.ts";
import { launcher, type McpSettings } from "./interface.ts";
import { type Line, longestMessage } from "./line.ts";
import type { Secrets } from "./secrets.ts";

/** Output since the last request, and input that it has not read. */
const flood = 2 * longestMessage;
const [keptLength, shownLength] = [32 << 10, 900];

/** The arguments of `exec` are recorded, so secrets go on the first line of input, which only the shell reads. */
function launchOf(
  { command = "", args = [], env = {}, path = [], cwd = "/tmp" }: McpSettings,
  secrets: Secrets,
) {
  const onOneLine = (text: string) => quoted(text).replaceAll("\n", `'"$__newline"'`);
  const assignments = Object.entries(env).map(
    ([name, value]) => `export ${name}=${onOneLine(secrets.reveal(value, "env", name))}`,
  );
  const words = args.map((value, index) => {
    if (typeof value === "string") return quoted(value);
    assignments.push(`__arg${index}=${onOneLine(secrets.reveal(value, "args", index))}`);
    return `"$__arg${index}"`;
  });
  const script = [
    `__newline='\n'; IFS= read -r __given && eval "$__given" || exit 126`,
    `PATH=${path.map((folder) => `${quoted(folder)}:`).join("")}$PATH`,
    `exec ${[quoted(command), ...words].join(" ")}`,
  ];
  const exec: ExecArgs = { args: ["-c", script.join("; ")], cwd, stream: "text", capture: false };
  return { exec, firstLine: `${assignments.join("; ")}\n` };
}

/** Only requests and replies count: no notification is of use here, and a flood of them should cost little. */
function messageIn(line: Buffer) {
  try {
    return line.includes('"id"') ? deserializeMessage(line.toString()) : undefined;
  } catch {
    return undefined;
  }
}

export function stdioLine(
  settings: McpSettings,
  secrets: Secrets,
  kernel: Handle,
  lend: Record<string, Handle>,
): Line {
  const input = new PassThrough({ objectMode: true });
  const stopper = new AbortController();
  let ending: string | undefined;
  let stderr = "";
  let junk: Buffer | undefined;
  let [unasked, unread] = [0, 0];

  function end(why: string): void {
    if (ending !== undefined) return;
    ending = why;
    stopper.abort();
    input.end();
    transport.onclose?.();
  }

  function write(text: string): void {
    unread += text.length;
    if (unread > flood) end("was stopped, since it does not read its input");
    else for (const piece of piecesOf(text)) input.write(piece);
  }

  async function* drawn(): AsyncGenerator<string> {
    for await (const piece of input) {
      unread -= piece.length;
      yield piece;
    }
  }

  const take = splitLines(longestMessage, (line) => {
    const message = messageIn(line);
    if (message) transport.onmessage?.(message);
    else if (line.length > 1 && !line.includes('"method"')) junk = line;
  });

  async function follow(): Promise<string> {
    const { exec, firstLine } = launchOf(settings, secrets);
    write(firstLine);
    const options = { lend, input: drawn(), signal: stopper.signal };
    const running = kernel.stream<CommandChunk, CommandResult>("exec", launcher, exec, options);
    for await (const { stdout = "", stderr: more = "" } of running) {
      unasked += stdout.length + more.length;
      if (more) stderr = secrets.hide(stderr + more).slice(-keptLength);
      if (!take(Buffer.from(stdout))) return `was stopped for a message of over ${longestMessage >> 20} MiB`;
      if (unasked > flood) return `was stopped for printing over ${flood >> 20} MiB that nobody asked for`;
    }
    const { status, stopped } = await running.result;
    return stopped ? `was stopped by its sandbox (${stopped})` : `ended with status ${status}`;
  }

  const transport: Transport = {
    start: async () => void follow().then(end, (error) => end(`could not run: ${messageOf(error)}`)),
    async send(message) {
      if ("method" in message) unasked = 0;
      if (ending === undefined) write(`${JSON.stringify(message)}\n`);
    },
    close: async () => end("was stopped"),
  };

  function lastWords(): string {
    const said = stderr.trim();
    if (said === "") return "";
    // A stack trace ends far from its cause.
    const half = shownLength / 2;
    const cause = /^.*(error|exception)\b.*$/im.exec(said.slice(-4 * shownLength))?.[0].slice(0, half) ?? "";
    const tail = said.slice(-shownLength);
    return ` Its last stderr:\n${tail.includes(cause) ? tail : `${cause}\n...\n${said.slice(-half)}`}\n`;
  }

  return {
    transport,
    explain(error) {
      if (!(error instanceof SdkError)) return undefined;
      if (error.code === SdkErrorCode.RequestTimeout || ending === undefined) return undefined;
      return new NucleusError("unknown_outcome", `the server ${ending}.${lastWords()}`);
    },
    advice() {
      const printed = junk ? secrets.hide(junk.toString()).slice(0, 200) : "";
      return [
        ending === "was stopped" && lastWords(),
        printed && `It printed this, which is not MCP: ${printed}\n`,
        cureFor(`${ending}\n${stderr}`),
      ]
        .filter(Boolean)
        .join("");
    },
    isSpent: () => false,
  };
}
