/** Conversations on a `hosted()` server, and what they leave in its state folder. */
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { eventually } from "./project.ts";

/** Answers each prompt with "heard: " and that prompt. */
export const echoing = ({ messages }) => `heard: ${messages.at(-1).content}`;

/** Waits for the answer to its latest message. */
export async function answered(client, run) {
  return eventually(async () => {
    const { messages } = await client.get(`/conversations/${run}/messages`);
    expect(messages.at(-1).state).toBe("answered");
    return messages.at(-1).answer;
  });
}

/** One turn. Unless it is to stay `live`, it is then ended, which seals its records. */
export async function talked(client, project, prompt, { live = false } = {}) {
  const { id } = await client.post("/conversations", { project, prompt });
  await answered(client, id);
  if (!live) await client.post(`/runs/${id}/cancel`);
  const { records } = await client.get(`/audit/${id}`);
  return { id, project, records: records[0].id, audit: `/audit/${id}/${records[0].id}` };
}

export const folderOf = (state, { project, records }) =>
  join(state, "projects", project, "state/runs", records);

export async function stop(server, signal = "SIGTERM") {
  server.process.child.kill(signal);
  await server.process.ended;
}

export const filesHolding = (folder, text) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).filter(
    (path) => statSync(join(folder, path)).isFile() && readFileSync(join(folder, path)).includes(text),
  );
