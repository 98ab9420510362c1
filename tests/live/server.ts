/** Serves a real model on loopback while the live tests run. They get it with `inject("live")`. */

import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { TestProject } from "vitest/node";
import { z } from "zod";
import { cacheFolder } from "../../runtime/places.ts";
import { llamaServer, setUp, smallModel } from "../../runtime/setup.ts";
import { freePort } from "../../scripts/free-port.ts";
import { messageOf } from "../../sdk/errors.ts";
import { runPythonTool } from "./python.ts";

export interface Live {
  /** Ends in the API's version, as in `http://127.0.0.1:8080/v1`. */
  baseUrl: string;
  model: string;
  contextWindow: number;
  server: "llama.cpp" | "other";
}

declare module "vitest" {
  interface ProvidedContext {
    live: Live;
  }
}

interface Started {
  baseUrl: string;
  stop(): Promise<void>;
}

const fallbackModel = "HuggingFaceTB/SmolLM2-360M-Instruct";
const startLimitMs = 20 * 60_000;
const folder = join(cacheFolder(), "live");
const log = join(folder, "llama-server.log");
const orBringYourOwn = "To use a server that is already running, set NUCLEUS_LIVE_URL.";

const say = (progress: string) => console.error(`live: ${progress}`);
const beside = (name: string) => join(import.meta.dirname, name);
const endOfLog = () => readFileSync(log, "utf8").trimEnd().split("\n").slice(-8).join("\n");
const get = (url: string) => fetch(url, { signal: AbortSignal.timeout(10_000) });

/** Undefined if the server ends before it is ready, as it does when it cannot fetch the model. */
async function serve(model: string, source: string[]): Promise<Started | undefined> {
  const port = await freePort();
  say(`starting llama-server with ${model}; its log is ${log}`);
  const output = openSync(log, "w");
  const address = ["--host", "127.0.0.1", "--port", `${port}`];
  const child = spawn(
    llamaServer(),
    [...source, ...address, "--alias", model, "--ctx-size", "8192", "--parallel", "1"],
    { stdio: ["ignore", output, output] },
  );
  closeSync(output);
  await once(child, "spawn");
  const ended = once(child, "exit");
  // It keeps nothing, and SIGTERM would wait for the request in hand.
  const kill = () => void child.kill("SIGKILL");
  process.once("exit", kill);
  async function stop() {
    kill();
    await ended;
  }

  const origin = `http://127.0.0.1:${port}`;
  const began = Date.now();
  for (let polls = 1; child.exitCode === null && child.signalCode === null; polls++) {
    const health = await get(`${origin}/health`).catch(() => undefined);
    if (health?.ok) return { baseUrl: `${origin}/v1`, stop };
    if (Date.now() - began > startLimitMs) {
      await stop();
      throw new Error(`llama-server was not ready with ${model} in time. ${orBringYourOwn}\n${endOfLog()}`);
    }
    if (polls % 60 === 0) say(`still fetching or loading ${model}`);
    await sleep(250);
  }
  return undefined;
}

function converted(model: string): string {
  const converter = createHash("sha256")
    .update(readFileSync(beside("convert.py")))
    .digest("hex");
  const file = join(folder, `${basename(model)}-${converter.slice(0, 8)}.gguf`);
  if (existsSync(file)) return file;
  say(`fetching ${model} from Hugging Face, and converting it to ${file}`);
  const draft = `${file}.${process.pid}`;
  if (!runPythonTool("python", "convert.py", model, draft)) {
    rmSync(draft, { force: true });
    throw new Error(
      `${model} could not be fetched and converted. Check that huggingface.co can be reached. ${orBringYourOwn}`,
    );
  }
  renameSync(draft, file);
  return file;
}

async function start(): Promise<Started> {
  await setUp("llama", say).catch((error) => {
    throw new Error(`${messageOf(error)} ${orBringYourOwn}`);
  });
  mkdirSync(folder, { recursive: true });
  const preferred = await serve(smallModel, ["--hf-repo", smallModel]);
  if (preferred) return preferred;
  say(`${smallModel} cannot be had, so ${fallbackModel} takes its place. llama-server said:\n${endOfLog()}`);
  const source = ["--model", converted(fallbackModel), "--chat-template-file", beside("smollm2.jinja")];
  const fallback = await serve(fallbackModel, source);
  if (fallback) return fallback;
  throw new Error(`llama-server could not serve ${fallbackModel}. ${orBringYourOwn}\n${endOfLog()}`);
}

const listing = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      owned_by: z.string().optional(),
      meta: z.object({ n_ctx: z.number().optional() }).nullish(),
    }),
  ),
});

/** Asks the server for what was not given. */
async function describe(baseUrl: string, given: { model?: string; window?: string } = {}): Promise<Live> {
  const { data } = await get(`${baseUrl}/models`)
    .then(async (response) => {
      if (!response.ok) throw new Error(`status ${response.status}`);
      return listing.parse(await response.json());
    })
    .catch((error) => {
      throw new Error(
        `${baseUrl}/models gave no list of models (${messageOf(error)}). Start the server, or correct NUCLEUS_LIVE_URL, which usually ends in /v1.`,
      );
    });
  const model = given.model || (data.length === 1 ? data[0]?.id : undefined);
  if (!model) throw new Error(`${baseUrl} has ${data.length} models. Name one in NUCLEUS_LIVE_MODEL.`);
  const listed = data.find(({ id }) => id === model) ?? data[0];
  const contextWindow = Number(given.window || listed?.meta?.n_ctx);
  if (!Number.isInteger(contextWindow) || contextWindow <= 0)
    throw new Error(
      `the context window of ${model} is not known. Set NUCLEUS_LIVE_WINDOW to its size in tokens.`,
    );
  return { baseUrl, model, contextWindow, server: listed?.owned_by === "llamacpp" ? "llama.cpp" : "other" };
}

export default async function setup(project: TestProject): Promise<(() => Promise<void>) | undefined> {
  function announce(live: Live) {
    say(`testing ${live.model} at ${live.baseUrl}, with a window of ${live.contextWindow} tokens`);
    project.provide("live", live);
  }
  const { NUCLEUS_LIVE_URL: url, NUCLEUS_LIVE_MODEL: model, NUCLEUS_LIVE_WINDOW: window } = process.env;
  if (url) return void announce(await describe(url.replace(/\/+$/, ""), { model, window }));
  if (model || window)
    throw new Error(
      "NUCLEUS_LIVE_MODEL and NUCLEUS_LIVE_WINDOW describe a running server. Set NUCLEUS_LIVE_URL too.",
    );

  const { baseUrl, stop } = await start();
  try {
    announce(await describe(baseUrl));
  } catch (error) {
    await stop();
    throw error;
  }
  return stop;
}
