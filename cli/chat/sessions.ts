import { resolve } from "node:path";
import { batchOf } from "../../runtime/batch/copies.ts";
import { openHistory, type Stored } from "../../runtime/chat/history.ts";
import { trackOf } from "../../runtime/chat/track.ts";
import { realPath, shown, stateFolderOf } from "../../runtime/places.ts";
import { maskerWithKeys } from "../../runtime/secrets/keys.ts";
import { projectFolder } from "../../runtime/settings/load.ts";
import { keyVariable } from "../../runtime/settings/models.ts";
import type { Message } from "../../services/model/interface.ts";
import { clipped, counted, inert, inertJson, paint, print, printJson, readable } from "../text.ts";
import { usageLine } from "./view.ts";

interface Flags {
  project?: string;
  stateDir?: string;
  json?: boolean;
}

const described = ({ spent: _, ...conversation }: Stored) => conversation;
const minuteOf = (time: string) => `${time.slice(0, 16).replace("T", " ")} UTC`;

const maskerWithKey = () => maskerWithKeys([process.env[keyVariable]]);

type Listed = ReturnType<typeof described> & { batch?: string };

/** Those of a project, or the samples of the batch that has its results there. */
function within(all: Listed[], written: string): Listed[] {
  const folder = realPath(resolve(written));
  const found = all.filter(({ project, batch }) => project === folder || batch === folder);
  // A folder that has gone may have left conversations. Otherwise its name is a mistake.
  if (found.length === 0) projectFolder(written);
  return found;
}

/** The samples of one batch share an entry, which stands where the latest would. */
function entryOf(some: [Listed, ...Listed[]], isBatch: boolean) {
  const [{ id, updated, project, batch = project, model, title }] = some;
  const tokens = some.reduce((sum, { usage }) => sum + usage.totalTokens, 0);
  const about = [minuteOf(updated), isBatch ? batch : project, model, counted(tokens, "token")];
  if (!isBatch) return { name: id, about, title };
  const hint = `${counted(some.length, "sample")}. nucleus sessions --project with that folder lists them`;
  return { name: "batch".padEnd(id.length), about, title: hint };
}

export async function listCommand(flags: Flags): Promise<number> {
  using history = openHistory(stateFolderOf(flags), false);
  const mask = await maskerWithKey();
  const all = history.list().map((one): Listed => ({ ...described(one), batch: batchOf(one.project) }));
  const conversations = flags.project === undefined ? all : within(all, flags.project);
  if (flags.json) printJson({ conversations: await mask(conversations) });
  else if (conversations.length === 0) print("There are no conversations. nucleus chat starts one.");
  else {
    const groups = Map.groupBy(
      conversations,
      ({ id, batch }) => (flags.project === undefined && batch) || id,
    );
    const entries = [...groups].map(([key, some]) => entryOf(some as [Listed], key !== some[0]?.id));
    for (const { name, about, title } of await mask(entries))
      print(
        `${paint("bold", name, process.stdout)}  ${about.map(inert).join("  ")}`,
        `  ${inert(clipped(title, 100))}`,
      );
  }
  return 0;
}

/** Without what only a server can read. */
function legible(message: Message) {
  if (message.role === "assistant") return { ...message, echo: undefined };
  return { ...message, images: message.images?.map(({ mediaType }) => ({ mediaType })) };
}

function linesOf(message: ReturnType<typeof legible>): string[] {
  // Indented, so that no text can pass for a heading.
  const section = (heading: string, text = "") =>
    text ? ["", paint("bold", heading, process.stdout), readable(text.trimEnd()).replace(/^/gm, "  ")] : [];
  if (message.role === "user") return section("user", message.text);
  if (message.role === "tool") return section(message.failed ? "result (failed)" : "result", message.text);
  return [
    ...section("reasoning", message.reasoning),
    ...section("assistant", message.text),
    ...(message.calls ?? []).flatMap(({ name, args }) => section(`call ${inert(name)}`, inertJson(args))),
  ];
}

export async function showCommand(written: string, flags: Flags): Promise<number> {
  const stateFolder = stateFolderOf(flags);
  using history = openHistory(stateFolder, false);
  const found = history.find(written);
  const mask = await maskerWithKey();
  const { messages, ...about } = await mask({
    ...described(found),
    messages: history.transcript(found.id).map(legible),
  });
  const [runs, track] = [history.runs(found.id), trackOf(stateFolder, found.id)];
  if (flags.json) printJson({ ...about, track, runs, messages });
  else {
    const { id, project, model, role, created, usage } = about;
    const heading = [
      `Conversation ${id}, with ${model} as ${role}, in ${project}, since ${minuteOf(created)}`,
      usageLine(usage),
      `track: ${shown(track)}`,
      ...runs.map(({ out }) => `records: ${shown(out)}`),
    ];
    print(...heading.map(inert));
    for (const lines of messages.map(linesOf)) if (lines.length > 0) print(...lines);
  }
  return 0;
}
