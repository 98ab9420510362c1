/** The built `nucleus serve` with its default limits, and a member's client. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { createParser } from "eventsource-parser";
import type { RunEvent } from "../../runtime/hosting/runs/shapes.ts";
import { openServerStore } from "../../runtime/hosting/store.ts";
import { openTokens } from "../../runtime/hosting/tokens.ts";
import { inPackage } from "../../runtime/places.ts";

export type Client = ReturnType<typeof clientOf>;

/** Aborting stops it. */
export async function startServer(state: string, model: string, signal: AbortSignal) {
  signal.throwIfAborted();
  const flags = ["--port", "0", "--json", "--state-dir", state, "--base-url", model, "--model", "scripted"];
  const child = spawn(inPackage("nucleus"), ["serve", ...flags], {
    env: { ...process.env, XDG_CONFIG_HOME: state, NUCLEUS_API_KEY: "" },
    stdio: ["ignore", "pipe", "pipe"],
    // Linux shares the processors out by session, and a service does not share one with its clients.
    detached: true,
  });
  signal.addEventListener("abort", () => child.kill());
  const loggedErrors: string[] = [];
  let lastLine = "";
  createInterface(child.stderr).on("line", (line) => {
    lastLine = line;
    if (/"level":"(error|fatal)"/.test(line)) loggedErrors.push(line);
  });
  const ended = once(child, "close");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), ended]);
  if (typeof line !== "string" || child.pid === undefined)
    throw new Error(`the server did not start: ${lastLine}`);
  async function end(how: NodeJS.Signals): Promise<void> {
    child.kill(how);
    await ended;
  }
  return { url: String(JSON.parse(line).url), pid: child.pid, loggedErrors, end };
}

export function clientOf(state: string, person: string, address: () => string, signal: AbortSignal) {
  const database = openServerStore(state);
  const { secret } = openTokens(database).create({ person, role: "member", projects: [] });
  database.close();

  async function request(method: string, path: string, body?: object, headers = {}): Promise<Response> {
    const isFile = body instanceof Blob;
    const response = await fetch(`${address()}/api/v1${path}`, {
      ...{ method, signal, body: isFile ? body : JSON.stringify(body) },
      headers: {
        authorization: `Bearer ${secret}`,
        ...(body && !isFile && { "content-type": "application/json" }),
        ...headers,
      },
    });
    if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${await response.text()}`);
    return response;
  }

  return {
    request,
    json: async <Value>(method: string, path: string, body?: object) =>
      (await (await request(method, path, body)).json()) as Value,
    async *events(run: string, after: number): AsyncGenerator<RunEvent & { eventId: number }> {
      const { body } = await request("GET", `/runs/${run}/events`, undefined, {
        "last-event-id": `${after}`,
      });
      const parsed: (RunEvent & { eventId: number })[] = [];
      const parser = createParser({
        onEvent: ({ id, data }) => void parsed.push({ ...JSON.parse(data), eventId: Number(id) }),
      });
      for await (const piece of body?.pipeThrough(new TextDecoderStream()) ?? []) {
        parser.feed(piece);
        yield* parsed.splice(0);
      }
    },
  };
}
