/** `nucleus chat -p` against a scripted model that only waits. */
import { setTimeout as sleep } from "node:timers/promises";
import { inPackage } from "../runtime/places.ts";
import { type SeenRequest, startScriptedModel } from "../scripts/scripted-model.ts";
import { inFolder, run } from "./sides.ts";
import { fileText, mustBe } from "./timing.ts";

/**
 * Each turn but the last reads 1 KiB, which stays in the context. `turns` runs from the first request to the last
 * reply, and `whole` from the command's start to its seal.
 */
export const timeChat = (
  turns: number,
  delayMs: number,
): Promise<Record<"turns" | "whole" | "model", number>> =>
  inFolder(async (folder, data) => {
    let [waitedMs, lastReply] = [0, 0];
    const server = await startScriptedModel(async ({ messages }, index) => {
      if (index > 0) mustBe(messages.at(-1)?.content, fileText);
      // Reading the request is part of a model's time.
      const { arrived } = server.requests[index] as SeenRequest;
      await sleep(arrived + delayMs - performance.now());
      lastReply = performance.now();
      waitedMs += lastReply - arrived;
      const calls = [{ name: "read_file", args: { path: "file.txt" } }];
      return index < turns - 1 ? { text: "Reading it.", calls } : "Done.";
    });
    try {
      const flags = ["--project", data, "--state-dir", "state", "--base-url", server.url, "--json"];
      const options = { cwd: folder, env: { ...process.env, XDG_CONFIG_HOME: folder }, timeout: 600_000 };
      const began = performance.now();
      const { stdout } = await run(inPackage("nucleus"), ["chat", ...flags, "-p", "Go."], options);
      const wholeMs = performance.now() - began;
      mustBe(JSON.parse(stdout).usage.requests, turns);
      return { turns: lastReply - (server.requests[0]?.arrived ?? 0), whole: wholeMs, model: waitedMs };
    } finally {
      await server.close();
    }
  });
