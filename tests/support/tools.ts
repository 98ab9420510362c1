/** Many tool calls in one conversation, since each run of `nucleus chat` costs a second. */
import { expect, onTestFinished, vi } from "vitest";
import { chatProject } from "./chat.ts";

/** A reply for `{ label: [tool, args] }`. Each label is its call's id. */
export const calling = (calls) => ({
  calls: Object.entries(calls).map(([id, [name, args]]) => ({ id, name, args })),
});

/** One agent's results, by label, as its track has them. */
export const resultsOf = (track, agent = "chat/agent") =>
  Object.fromEntries(
    track
      .filter((event) => event.type === "tool_result" && event.agent === agent)
      .map(({ id, text }) => [id, text]),
  );

/** Has the model make `calls` in one reply. `prepare` gets the chat before it runs. */
export async function tryTools(calls, { prepare, flags, env, ...options } = {}) {
  const script = [];
  const chat = await chatProject(script, options);
  await prepare?.(chat);
  script.push(calling(typeof calls === "function" ? calls(chat) : calls), "Done.");
  const run = await chat.run("Go.", flags, { env });
  return { ...chat, ...run, said: resultsOf(run.track), system: chat.bodies()[0].messages[0].content };
}

/** The first prompt of a request, which tells one agent's from another's. */
export const taskOf = ({ messages }) => messages.find(({ role }) => role === "user").content;

/** A script for each agent, by its first prompt. An entry may be a function of the request. */
export function byTask(scripts) {
  const turns = new Map();
  return (body) => {
    const task = taskOf(body);
    turns.set(task, (turns.get(task) ?? -1) + 1);
    const reply = scripts[task]?.[turns.get(task)];
    return typeof reply === "function" ? reply(body) : reply;
  };
}

/** Every string in a value that holds half a character. */
export function illFormedIn(value) {
  if (typeof value === "string") return value.isWellFormed() ? [] : [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(illFormedIn) : [];
}

/** A supervised conversation in this process, for what takes several turns or a person. */
export async function converse(script, { chat: more, ...options } = {}) {
  const chat = await chatProject(script, options);
  for (const [name, value] of Object.entries(chat.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { openConversation } = await import("../../dist/index.js");
  const events = [];
  const conversation = await openConversation({
    ...{ project: chat.project, baseUrl: chat.server.url, model: "scripted", supervised: true },
    onEvent: (event) => events.push(event),
    ...more,
  });
  onTestFinished(conversation.close);
  return { ...chat, conversation, events, said: (agent) => resultsOf(events, agent) };
}

/** The result of a call that failed with `code`, and says `words`. */
export const failure = (code, words = "") =>
  expect.stringMatching(new RegExp(`^Error \\(${code}\\): .*${RegExp.escape(words)}`, "s"));

export const having = (words) => expect.stringContaining(words);
