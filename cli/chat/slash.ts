/** The commands of a chat. */

import { describeCall } from "../../runtime/chat/names.ts";
import type { Conversation } from "../../runtime/chat/types.ts";
import { suggest } from "../../runtime/config/document.ts";
import { Refused } from "../../runtime/errors.ts";
import { shown } from "../../runtime/places.ts";
import type { Running } from "../../runtime/ultramath/types.ts";
import { heading, seatLines } from "../team/table.ts";
import { diffLines, inert } from "../text.ts";
import { steer } from "../ultramath/steer.ts";
import { wrapped } from "../width.ts";
import { usageLine } from "./view.ts";

export interface Chat {
  conversation: Conversation;
  exploration(): Running | undefined;
  compact(): void;
  exit(): void;
}

interface Slash {
  takes?: string;
  does: string;
  act?(chat: Chat, argument: string): unknown;
  show?(chat: Chat, argument: string): string[] | Promise<string[]>;
}

const number = (count: number) => count.toLocaleString("en");
const row = (label: string, width: number, text: string) =>
  wrapped(label.padEnd(width) + text, process.stdout, width);

function status({ conversation }: Chat): string[] {
  const { project, model, role, out, busy, running, context, usage, tokensLeft, grants } =
    conversation.status();
  const rows: [string, string[]][] = [
    ["conversation", [`${conversation.id}, in ${project}`]],
    ["model", [`${model}, as ${role}`]],
    ["state", [busy ? (running.length > 0 ? "running tools" : "waiting for the model") : "idle"]],
    [
      "running",
      running.map((call) => `${describeCall(call)} (${call.agent}, ${Math.round(call.seconds)} s)`),
    ],
    ["context", context ? [`about ${number(context.tokens)} of ${number(context.window)} tokens`] : []],
    ["used", [usageLine(usage)]],
    ["budget", tokensLeft === undefined ? [] : [`${number(tokensLeft)} tokens left`]],
    ["grants", grants.map(({ name, terms }) => `${name}: ${terms}`)],
    ["records", [shown(out)]],
  ];
  return rows.flatMap(([label, values]) =>
    values.map((value, index) => row(index === 0 ? label : "", 13, inert(value))),
  );
}

const commands = new Map<string, Slash>(
  Object.entries({
    status: { does: "what is running, the context, the tokens and the grants", show: status },
    grant: {
      takes: "WHAT",
      does: "give read PATH, write PATH, fetch HOST, host HOST or a revoked grant, until you exit",
      act: ({ conversation }, what) => conversation.grant(what),
    },
    revoke: {
      takes: "NAME",
      does: "take a grant away, from subagents and running commands too",
      act: ({ conversation }, name) => conversation.revoke(name),
    },
    diff: {
      does: "what the last turn changed in the project",
      show({ conversation }) {
        const { patch, omitted } = conversation.diff();
        const withoutBinaries = patch.replace(/^GIT binary patch\n(?:.+\n)+\n/gm, "(It is not text.)\n");
        const lines = [
          ...diffLines(withoutBinaries, process.stdout),
          ...omitted.map((path) => inert(`${path} changed, and is too large to show.`)),
        ];
        return lines.length > 0 ? lines : ["The last turn changed no file."];
      },
    },
    undo: {
      does: "put those files back",
      async show({ conversation }) {
        const { restored, left } = await conversation.undo();
        if (restored.length + left.length === 0) return ["The last turn changed no file."];
        return left.map((path) => inert(`${path} stays: it has changed since, or could not be kept.`));
      },
    },
    ultramath: {
      takes: "[TEXT]",
      does: "who in the team does what; or a message for its coordinator, show ENTRY, confirm ENTRY or stop",
      show({ exploration }, text) {
        const running = exploration();
        if (!running) throw new Refused("no exploration is running. Ask the agent to start one.");
        if (text) return steer(running, text);
        return [heading(running.status()), ...seatLines(running.status(), process.stdout.columns || 120)];
      },
    },
    compact: {
      does: "replace the conversation so far with a summary",
      act: (chat) => chat.compact(),
    },
    exit: { does: "end the chat, as Ctrl-D does", act: (chat) => chat.exit() },
    help: {
      does: "this list",
      show: (): string[] => [
        ...[...commands].map(([name, { takes = "", does }]) => row(`/${name} ${takes}`, 18, does)),
        "For a new line, end with \\ or press Alt-Enter. Ctrl-C stops a turn.",
      ],
    },
  } satisfies Record<string, Slash>),
);

/** A message that begins with a path, such as /etc/hosts, is for the model. */
export const slashOf = (message: string) => /^\/([a-z]+)(?: +(.*))?$/.exec(message.trimEnd());

export async function runSlash(chat: Chat, name: string, argument = ""): Promise<string[]> {
  const command = commands.get(name === "quit" ? "exit" : name);
  if (!command) throw new Refused(`there is no command /${name}. ${suggest(name, commands.keys())}`);
  if (!command.takes?.startsWith("[") && Boolean(command.takes) !== Boolean(argument))
    throw new Refused(`write it as /${name}${command.takes ? ` ${command.takes}` : ""}: ${command.does}.`);
  await command.act?.(chat, argument);
  return command.show?.(chat, argument) ?? [];
}
