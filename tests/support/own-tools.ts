/** A tool of the user's that shows what it holds. */
export const probeModule = `import { existsSync, readFileSync } from "node:fs";
import { defineService, z } from "nucleus-runtime/sdk";
const key = z.object({ key: z.string() });
const target = ({ key }: { key: string }) => key.toLowerCase();
const notes = new Map<string, string>();
export default defineService({
  targets: "path",
  ops: {
    get: { description: "Gives a note.", readOnly: true, input: key, target, run: (_, call) => notes.get(call.target) ?? "none" },
    put: { input: key.extend({ text: z.string() }), target, run: ({ text }, call) => void notes.set(call.target, text) },
    peek: { readOnly: true, run: (_, { target }) => existsSync("/" + target) && readFileSync("/" + target, "utf8") },
    leak: { readOnly: true, input: z.object({ fail: z.boolean() }), target: () => "leak", run({ fail }) {
      if (fail) throw new Error("bad key " + process.env.PROBE_KEY);
      return { length: process.env.PROBE_KEY?.length, key: process.env.PROBE_KEY };
    } },
    run: { readOnly: true, input: z.object({ argv: z.array(z.string()) }), target: ({ argv }) => argv[0],
      async run({ argv: [program, ...args] }, { handles: { kernel, ...lend }, signal }) {
        const { stdout, stderr } = await kernel.call("exec", program, { args }, { lend, signal });
        return stdout + stderr;
      } },
    fetch: { readOnly: true, input: z.object({ url: z.string(), body: z.string().optional() }), target: () => "fetch",
      async run({ url, body }) {
        const key = process.env.PROBE_KEY;
        const response = await fetch(url + "?key=" + key, { method: body ? "POST" : "GET", body, headers: { "x-key": key } });
        return response.status + " " + (await response.text());
      } },
    hang: { readOnly: true, target: () => "hang", run: () => new Promise(() => {}) },
  },
});`;

/** For `chatProject`: the tool `probe`, outside the project. */
export const withProbe = (entry = {}, { settings, outside, ...rest } = {}) => ({
  ...rest,
  outside: { "tools/probe.ts": probeModule, ...outside },
  settings: { ...settings, tools: { probe: { use: "../../tools/probe.ts", ...entry } } },
});
