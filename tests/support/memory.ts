/** A project whose scripted model both converses and extracts. */
import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { onTestFinished, vi } from "vitest";
import { openConversation, runTask } from "../../dist/index.js";
import { placeOf } from "../../runtime/memory/place.ts";
import { chatProject, resultsIn } from "./chat.ts";
import { writeFiles } from "./project.ts";

export const add = (text, source = 1) => ({ source, text, action: "add", id: 0 });
export const replace = (id, text, source = 1) => ({ source, text, action: "replace", id });
export const drop = (id, source = 1) => ({ source, text: "", action: "drop", id });
export const proposing = (...changes) => JSON.stringify({ changes });

export const systemOf = ({ messages }) => messages[0].content;
export const materialOf = ({ messages }) =>
  messages[1].content
    .split("\n")
    .filter((line) => line.startsWith('{"message"'))
    .map((line) => JSON.parse(line));

/** Keeps each of the person's sentences that begins with "Fact: ". */
const keepingFacts = (body) =>
  proposing(
    ...materialOf(body).flatMap(({ message, from, text }) =>
      from === "person"
        ? [...text.matchAll(/Fact: (.*?\.)(?!\S)/g)].map(([, fact]) => add(fact, message))
        : [],
    ),
  );

export async function memoryProject(options) {
  /** `extract` answers the requests that have a schema, and `replies` the others. */
  const model = { extract: keepingFacts, replies: [] };
  const chat = await chatProject(
    (body) => (body.response_format ? model.extract(body) : (model.replies.shift() ?? "Noted.")),
    options,
  );
  for (const [name, value] of Object.entries(chat.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const common = { project: chat.project, baseUrl: chat.server.url, model: "scripted" };
  const { file, database } = placeOf({ project: chat.project, stateFolder: chat.state, settings: {} });
  const turns = () => chat.bodies().filter((body) => !body.response_format);
  const text = () => (existsSync(file) ? readFileSync(file, "utf8") : "");

  async function memory(...args) {
    const ended = await chat.command(["memory", ...args, "--json"]).ended;
    return { ...ended, ...JSON.parse(ended.stdout) };
  }

  return {
    ...{ ...chat, model, file, database, text, memory, turns },
    extractions: () => chat.bodies().filter((body) => body.response_format),
    entries: () => text().match(/^- \[m:.*/gm) ?? [],
    edit: (content) => writeFiles(dirname(file), { "MEMORY.md": content }),
    consolidate: (...args) => memory("consolidate", ...chat.flags, ...args),
    /** One task, with the model's replies to it. */
    async say(prompt, replies = [], more = {}) {
      model.replies = replies;
      const result = await runTask(prompt, { ...common, ...more });
      return { ...result, system: systemOf(turns().at(-1)), results: resultsIn(turns().at(-1)) };
    },
    async open(more) {
      const [starts, notices] = [[], []];
      const onEvent = ({ type, text }) =>
        type === "notice" && (/^memory: reading/.test(text) ? starts : notices).push(text);
      const conversation = await openConversation({ ...common, onEvent, ...more });
      onTestFinished(conversation.close);
      return { ...conversation, starts, notices };
    },
  };
}
