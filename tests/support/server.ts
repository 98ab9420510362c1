/** The built `nucleus serve` on a free port of loopback, with a scripted model behind it. */
import { join } from "node:path";
import { createParser } from "eventsource-parser";
import { expect, onTestFinished } from "vitest";
import { openServerStore } from "../../runtime/hosting/store.ts";
import { openTokens } from "../../runtime/hosting/tokens.ts";
import { startScriptedModel } from "../../scripts/scripted-model.ts";
import { cli, eventually, launch, nodeFlags, nucleus, temporaryFolder, writeFiles } from "./project.ts";

/** Paths are below `/api/v1`. A plain object goes as JSON. The address is asked each time, as a restart changes it. */
export function clientOf(address, token) {
  function fetchRaw(method, path, body, { headers, ...options } = {}) {
    const isJson = body?.constructor === Object;
    return fetch(`${address()}/api/v1${path}`, {
      ...{ method, body: isJson ? JSON.stringify(body) : body, duplex: "half", ...options },
      headers: {
        authorization: `Bearer ${token}`,
        ...(isJson && { "content-type": "application/json" }),
        ...headers,
      },
    });
  }
  async function request(...args) {
    const response = await fetchRaw(...args);
    const isJson = response.headers.get("content-type")?.startsWith("application/json");
    return {
      status: response.status,
      headers: response.headers,
      body: await (isJson ? response.json() : response.text()),
    };
  }
  const succeeding = (method) => async (path, body) => {
    const { status, body: given } = await request(method, path, body);
    expect(status, JSON.stringify(given)).toBeLessThan(300);
    return given;
  };
  /** Reads a stream until it ends, or `until` holds for an event. */
  async function events(path, { until = () => false, body, headers } = {}) {
    const response = await fetchRaw(body ? "POST" : "GET", path, body, { headers });
    expect(response.status).toBe(200);
    const seen = [];
    const parser = createParser({
      onEvent: ({ id, data }) => seen.push({ ...JSON.parse(data), eventId: Number(id) }),
    });
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
      parser.feed(piece);
      if (seen.some(until)) break;
    }
    return seen;
  }
  const [get, post, put, patch, remove] = ["GET", "POST", "PUT", "PATCH", "DELETE"].map(succeeding);
  return { token, fetchRaw, request, events, get, post, put, patch, remove };
}

/**
 * `config` is `server.json`, and `settings` are the operator's. `state` is a state folder to go on from, and `enter` is
 * that of the `smallDisks` on which it lies.
 */
export async function hosted(script = [], { config, settings, env, args = [], state: given, enter } = {}) {
  const folder = temporaryFolder();
  const state = given ?? join(folder, "hosted state");
  const model = await startScriptedModel(script);
  onTestFinished(model.close);
  if (config) writeFiles(state, { "server.json": config });
  if (settings)
    writeFiles(folder, {
      "config/nucleus/settings.json": typeof settings === "function" ? settings(model.url) : settings,
    });
  const variables = { XDG_CONFIG_HOME: join(folder, "config"), NUCLEUS_API_KEY: "", ...env };
  function command(words) {
    const all = [...words, "--state-dir", state];
    if (!enter) return nucleus(folder, all, { env: variables });
    return launch(enter[0], [...enter.slice(1), process.execPath, ...nodeFlags, cli, ...all], {
      env: variables,
    });
  }

  const server = {
    ...{ folder, state, model, command },
    client: (token) => clientOf(() => server.url, token),
    /** Again after the last has ended, for a restart. */
    async start(port = "0") {
      const started = command([
        "serve",
        "--port",
        port,
        "--json",
        "--base-url",
        model.url,
        "--model",
        "scripted",
        ...args,
      ]);
      onTestFinished(async () => {
        started.child.kill("SIGTERM");
        await started.ended;
      });
      await Promise.race([eventually(() => expect(started.output.stdout).toContain("\n")), started.ended]);
      expect(started.output.stdout, started.output.stderr).toContain("\n");
      const { url, token } = JSON.parse(started.output.stdout);
      Object.assign(server, { url, process: started }, token && { operator: server.client(token) });
    },
    /** A client with a new token. */
    as(person, role = "member", projects = [], budget = undefined) {
      const database = openServerStore(state);
      const { id, secret } = openTokens(database).create({ person, role, projects, budget });
      database.close();
      return { ...server.client(secret), id };
    },
    filesOf: (project) => join(state, "projects", project, "files"),
  };
  await server.start();
  return server;
}
