/** One small, whole job for each command, and what must hold of it whatever goes wrong around it. */
import { existsSync, globSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { startScriptedModel } from "../../scripts/scripted-model.ts";
import { protocol, question, roleIn } from "../support/ask.ts";
import { jsonl } from "../support/batch.ts";
import { call } from "../support/chat.ts";
import { add, proposing } from "../support/memory.ts";
import { cli, launch, nodeFlags, temporaryFolder, writeFiles } from "../support/project.ts";
import { diagonal, diagonalProof, fenced } from "../support/prove.ts";
import { delegate, deliver, exec, implementer, setChecks, verdict, write } from "../support/quorum.ts";
import { agentIn, toldIn } from "../support/team.ts";
import { accept, register, submit } from "../support/ultramath.ts";

export const places = ["state", "out", "project", "tmp"];
export const answer = "All three steps are done, and this is said once.";
const [before, after] = ["old line\n".repeat(1500), "new line\n".repeat(2500)];
const hangMs = 120_000;

/** The next step goes by the request alone, so a retry, a resumed run and eight runs at once all get the right one. */
function steps(...list) {
  return (body) => {
    const step = list[body.messages.filter(({ role }) => role === "tool").length] ?? answer;
    return step.once && !toldIn(body).includes(step.once) ? "Waiting." : step;
  };
}

const coding = steps(
  { text: "First a command.", ...exec("echo ran >>effect-1; true whole") },
  write("notes.txt", after),
  exec("echo ran >>effect-2; true whole"),
);
const seats = {
  lead: steps(
    setChecks("grep -q new notes.txt"),
    delegate(implementer("notes.txt")),
    { once: '"from":"implementer-1"', ...call("verify") },
    { once: "could not refute", ...deliver },
  ),
  implementer: steps(write("notes.txt", after)),
  verifier: steps(call("run_checks"), verdict()),
  member: steps(register("Induction on n."), submit("It holds.")),
  coordinator: steps({ once: "Report 1", ...accept(1) }),
};

/** Anthropic's request in OpenAI's shape, as far as the scripts read it. */
function inOneShape(body) {
  if (!body.system) return body;
  const textOf = (content) =>
    typeof content === "string" ? content : (content ?? []).map(({ text }) => text ?? "").join("");
  const turns = body.messages.flatMap(({ role, content }) =>
    (typeof content === "string" ? [{ text: content }] : content).map((block) =>
      block.type === "tool_result"
        ? { role: "tool", content: textOf(block.content) }
        : { role, content: block.text ?? "" },
    ),
  );
  return { ...body, messages: [{ role: "system", content: textOf(body.system) }, ...turns] };
}

function script() {
  const asking = protocol();
  return (given) => {
    const body = inOneShape(given);
    const all = JSON.stringify(body.messages);
    const seat = seats[agentIn(body)?.replace(/-\d+$/, "")];
    if (seat) return seat(body);
    if (roleIn(body)) return asking(body);
    if (all.includes("f n ≠ g")) return fenced(diagonalProof);
    if (!body.tools) return proposing(add("The staging port is 8421."));
    const [, fact] = /Remember: ([^"]*)"/.exec(all) ?? [];
    if (fact) return steps(call("memory_write", { text: fact }))(body);
    return all.includes("Just answer.") ? answer : coding(body);
  };
}

const composition = (out) => ({
  version: 1,
  out,
  services: { fs: { use: "files", root: "data", accessLog: `${out}.access.jsonl` } },
  programs: { agent: { use: "script", script: "script.json" } },
  start: [{ program: "agent", grants: { fs: { service: "fs", ops: ["create", "write"] } } }],
});
const creating = (n) => ({
  ...{ call: "fs", op: "create", target: `effect-${n}` },
  ...{ args: { text: "ran\n" }, expect: ["ok", "exists"] },
});
const aChat = ["chat", "-p", "Just answer. The staging port is 8421."];

/** `writes` are the places that it needs, and `first` runs before any fault. */
export const scenes = {
  run: { writes: ["state", "out", "project"], args: () => ["run", "config.json"] },
  exec: {
    writes: ["state", "out"],
    args: ({ out }) => [
      "exec",
      "--write",
      ".",
      "--out",
      `${out}/run`,
      "--",
      "sh",
      "-c",
      "echo ran >effect-1",
    ],
  },
  chat: { writes: ["state", "project"], args: () => ["chat", "-p", "Go."] },
  batch: {
    writes: ["state", "out"],
    args: ({ out }) => ["batch", "tasks.jsonl", "--out", `${out}/results`],
  },
  quorum: { writes: ["state", "project", "tmp"], args: () => ["quorum", "Renew the notes."] },
  prove: {
    writes: ["state", "project"],
    args: () => ["prove", "diagonal.lean", "--workers", "1", "--policy", "model-first"],
  },
  ask: { writes: ["state", "out"], args: ({ out }, n) => ["ask", question, "--run-dir", `${out}/ask-${n}`] },
  ultramath: { writes: ["state", "project"], args: () => ["ultramath", "Is n < 2^n?", "--members", "1"] },
  memory: { writes: ["state"], first: () => aChat, args: () => ["memory", "consolidate"] },
  report: {
    writes: ["out"],
    first: () => ["run", "config.json"],
    args: ({ out }) => ["audit", "report", `${out}/run`, "--out", `${out}/report.html`],
  },
  init: {
    writes: ["state", "project"],
    args: ({ baseUrl }) => ["init", "--project", ".", "--base-url", baseUrl],
  },
  example: { writes: ["out"], args: ({ out }) => ["init", "--example", "slice", `${out}/slice`] },
  serve: { writes: ["state"], args: () => ["serve", "--port", "0", "--json"] },
  backup: {
    writes: ["state", "out"],
    first: () => ["serve", "--port", "0", "--json"],
    args: ({ out }, n) => ["backup", `${out}/backup-${n}`],
  },
};

/** A server is given a project and a chat, and is then stopped. Gives what it refused, if anything. */
async function useServer({ child, output, ended }) {
  const ready = new Promise((resolve) => child.stdout.once("data", () => resolve(true)));
  if (!(await Promise.race([ready, ended.then(() => false)]))) return undefined;
  const { url, token } = JSON.parse(output.stdout);
  if (!url) return undefined;
  const ask = async (path, body) => {
    const response = await fetch(`${url}/api/v1${path}`, {
      ...(body && { method: "POST", body: JSON.stringify(body) }),
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${response.status} ${text}`);
    return text;
  };
  try {
    // The token is shown only by the first start.
    if (!token) return undefined;
    await ask("/projects", { name: "one" });
    const { id } = JSON.parse(await ask("/conversations", { project: "one" }));
    await ask(`/conversations/${id}/messages`, { text: "Go." });
    for (let waits = 0; waits < 600; waits++) {
      if ((await ask(`/runs/${id}/messages`)).includes(answer)) return undefined;
      const run = JSON.parse(await ask(`/runs/${id}`));
      if (!["queued", "running", "idle"].includes(run.status) || run.error) return JSON.stringify(run);
      await sleep(100);
    }
    return `no answer: ${await ask(`/runs/${id}`)}`;
  } catch (error) {
    return String(error);
  } finally {
    child.kill("SIGTERM");
  }
}

/**
 * `host` gives the folders a home: `enter` goes before each command, and `seen` is the way to them from here.
 * `dial` stands between the commands and the model.
 */
export async function stage({ host, dial = (url) => url } = {}) {
  const folder = temporaryFolder();
  const at = Object.fromEntries(places.map((place) => [place, join(folder, place)]));
  for (const path of Object.values(at)) mkdirSync(path);
  const { enter = [], seen = (path) => path, ...disks } = (await host?.(Object.values(at))) ?? {};
  const model = await startScriptedModel(script());
  onTestFinished(model.close);
  const baseUrl = await dial(model.url);
  const setEndpoint = (endpoint) =>
    writeFiles(folder, {
      "config/nucleus/settings.json": { model: "scripted", models: { scripted: { baseUrl, ...endpoint } } },
    });
  setEndpoint({});
  const mine = ["notes.txt", "data/notes.txt", "ws/notes.txt"];
  writeFiles(seen(at.project), {
    ...Object.fromEntries(mine.map((path) => [path, before])),
    "config.json": composition(`${at.out}/run`),
    "script.json": {
      steps: [
        creating(1),
        { call: "fs", op: "write", target: "notes.txt", args: { text: after } },
        creating(2),
      ],
    },
    "tasks.jsonl": jsonl(
      ["a", "b"].map((id) => ({ id, prompt: "Go.", workspace: "ws", check: "grep -q new notes.txt" })),
    ),
    "diagonal.lean": diagonal,
  });
  const env = {
    ...{ XDG_STATE_HOME: at.state, XDG_CONFIG_HOME: join(folder, "config") },
    ...{ TMPDIR: at.tmp, NUCLEUS_API_KEY: "" },
  };
  const read = (path) => readFileSync(seen(path), "utf8");
  const find = (pattern, place) =>
    globSync(pattern, { cwd: seen(at[place]) }).map((path) => join(at[place], path));
  let runs = 0;

  async function command(args, cwd = at.project) {
    const [program, ...words] = [...enter, "env", "-C", cwd, process.execPath, ...nodeFlags, cli, ...args];
    const started = launch(program, words, { env });
    started.child.stdin.end();
    const timer = setTimeout(() => started.child.kill("SIGKILL"), hangMs);
    const refusal = args[0] === "serve" ? await useServer(started) : undefined;
    return { ...(await started.ended.finally(() => clearTimeout(timer))), refusal };
  }

  /** What is wrong with how a command ended, and with what it left. */
  function faultsOf({ status, stderr }) {
    const records = [...find("**/transcript.jsonl", "state"), ...find("**/transcript.jsonl", "out")].map(
      read,
    );
    const calls = records
      .flatMap((text) => text.split("\n").slice(0, -1))
      .filter((line) => line.includes('"type":"call"'));
    const settings = join(at.project, ".nucleus/settings.json");
    return [
      status === null && "it hung, or died of a signal",
      status > 2 && `its status is ${status}`,
      /^\s+at .*:\d+:\d+\)?$/m.test(stderr) && "it printed a stack trace",
      ...find("**/effect-*", "project").map(
        (path) => !calls.some((line) => line.includes(path.split("/").at(-1))) && `${path} has no record`,
      ),
      ...mine.map(
        (path) => ![before, after].includes(read(join(at.project, path))) && `${path} is cut short`,
      ),
      existsSync(seen(settings)) && !/}\s*$/.test(read(settings)) && "the settings are cut short",
    ].filter(Boolean);
  }

  return {
    ...{ ...disks, folder, at, seen, model, baseUrl, setEndpoint, read, find, command, faultsOf },
    prepare: async ({ first }) => first && command(first(at)),
    play: (scene, more = []) => command([...scene.args({ ...at, baseUrl }, ++runs), ...more]),
    /** Quorum takes no check that passes beforehand. */
    renew: () => writeFiles(seen(at.project), { "notes.txt": before }),
  };
}

/** Counts rounds by how they ended, shows each, and keeps what was wrong. */
export function tally(title) {
  const counts = {};
  return {
    note(round, outcome, faults, { stderr = "", stdout = "", refusal = "" } = {}) {
      counts[outcome] = (counts[outcome] ?? 0) + 1;
      const said = stderr.split("\n").findLast((line) => line.startsWith("nucleus: ")) ?? refusal;
      console.log(`${round}: ${outcome}${said && ` | ${said.slice(0, 260)}`}`);
      if (faults.length > 0)
        console.log(
          `  WRONG: ${faults.join("; ")}\n${(stdout.slice(-300) + stderr.slice(-900)).replace(/^/gm, "    ")}`,
        );
      return faults.map((fault) => `${round}: ${fault}`);
    },
    print() {
      const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
      console.log(`${title}: ${total} rounds, ${JSON.stringify(counts)}`);
    },
  };
}
