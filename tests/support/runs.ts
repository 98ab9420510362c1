/** A hosted project with one member, and ways to watch its runs. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect } from "vitest";
import { descendantsOf, isRunning } from "./processes.ts";
import { eventually } from "./project.ts";
import { hosted } from "./server.ts";

export const lastPrompt = ({ messages }) => messages.findLast(({ role }) => role === "user").content;
export const ofType = (events, wanted) => events.filter(({ type }) => type === wanted);
export const statusesIn = (events) => ofType(events, "status").map(({ status }) => status);
export const refusal = (status, words) => ({
  status,
  body: { error: { message: expect.stringContaining(words) } },
});

export function isRunner(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").endsWith("runner.cjs\0");
  } catch {
    return false;
  }
}

export async function hostedProject(script, { config, budget, ...options } = {}) {
  const limits = { requestsPerMinute: 100_000, ...config?.limits };
  const server = await hosted(script, { ...options, config: { ...config, limits } });
  const member = server.as("member one", "member", [], budget);
  await member.post("/projects", { name: "alpha" });
  const processes = () => descendantsOf(server.process.child.pid).map(Number);
  const runOf = (id) => server.operator.get(`/runs/${id}`);
  return {
    ...{ server, member, processes, runOf },
    runners: () => processes().filter((pid) => isRunner(pid) && isRunning(pid)),
    chat: async (more, client = member) =>
      (await client.post("/conversations", { project: "alpha", ...more })).id,
    say: (id, text, client = member) => client.request("POST", `/conversations/${id}/messages`, { text }),
    messagesOf: async (id) => (await server.operator.get(`/runs/${id}/messages`)).messages,
    becomes: (id, wanted) =>
      eventually(async () => {
        const run = await runOf(id);
        expect(run).toMatchObject(typeof wanted === "string" ? { status: wanted } : wanted);
        return run;
      }),
    asked: (count) =>
      eventually(() => expect(server.model.requests.filter(({ body }) => body.model)).toHaveLength(count)),
    outOf: (records) => join(server.state, "projects/alpha/state/runs", records),
    ledgerOf(id) {
      const database = new Database(join(server.state, "server.db"), { readonly: true });
      const lines = database.prepare("SELECT line FROM ledger ORDER BY seq").pluck().all();
      database.close();
      return lines.map((line) => JSON.parse(line)).filter(({ run }) => run === id);
    },
  };
}
