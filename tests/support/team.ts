/** A scripted model that plays each agent of a team. */
import { setTimeout as sleep } from "node:timers/promises";

/** A team's system prompts begin "You are NAME,". */
export const agentIn = ({ messages }) => /^You are ([\w-]+),/.exec(messages[0].content)?.[1];

export const lastIn = ({ messages }) => messages.at(-1).content;

/** All that an agent was told in a request, as one text. */
export const toldIn = ({ messages }) =>
  messages
    .filter(({ role }) => role === "tool" || role === "user")
    .map(({ content }) => content)
    .join("\n");

/** Each agent gives its replies in order, and then says "Done.". A function is called with the request. */
export function byAgent(scripts, otherwise = () => "Done.") {
  const counts = {};
  return (body) => {
    const name = agentIn(body);
    counts[name] = (counts[name] ?? -1) + 1;
    const reply = scripts[name]?.[counts[name]] ?? otherwise;
    return typeof reply === "function" ? reply(body) : reply;
  };
}

/** Holds a scripted reply back until `isDue`, for at most a minute. */
export const when = (isDue, reply) => async (body) => {
  for (let waits = 0; waits < 3000 && !isDue(); waits++) await sleep(20);
  return typeof reply === "function" ? reply(body) : reply;
};

/** What `name` was told by its latest request. */
export const toldTo = (bodies, name) => {
  const body = bodies.findLast((one) => agentIn(one) === name);
  return body ? toldIn(body) : "";
};
