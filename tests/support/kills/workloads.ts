/**
 * What is killed. Each workload writes only whole blocks in `project`, under tags that begin with its round's.
 * It gives the arguments of its command, of the command that follows the kill, and what its model says.
 */
import { join } from "node:path";
import { call } from "../chat.ts";
import { add, materialOf, proposing } from "../memory.ts";
import { fileOps, kernelGrant, writeFiles } from "../project.ts";
import * as quorum from "../quorum.ts";
import { block } from "./checks.ts";

const { together, write, exec } = quorum;

/** It runs in a sandbox, as the agent and as each of its two workers. */
async function changeFiles(
  blockOf,
  { handles: { work, kernel }, args: { tag, sizes, workers = [] }, spawn },
) {
  const grants = { work: { from: "work" }, kernel: { from: "kernel" } };
  const children = await Promise.all(
    workers.map((name) => spawn(name, { grants, args: { tag: `${tag}${name}`, sizes: sizes.slice(1) } })),
  );
  await work.call("mkdir", tag);
  for (const [index, size] of sizes.entries()) {
    const path = `${tag}/${index}`;
    const text = (op) => blockOf(`${tag}${op}${index}`, size);
    await work.call("create", path, { text: text("create") });
    await work.call("append", path, { text: text("append") });
    await work.call("edit", path, { old: `[${tag}create${index} `, new: `[${tag}edit${index} ` });
    await work.call("write", path, { text: text("write") });
    await work.call("rename", path, { to: `${path}-moved` });
    if (index % 2 === 1) await work.call("remove", `${path}-moved`);
    else
      await kernel.call("exec", "sh", { args: ["-c", `mkdir ${path}-made; sleep 0.03`] }, { lend: { work } });
  }
  await Promise.all(children.map((child) => child.wait()));
}

function run(folder, tag) {
  const configWith = (args) => ({
    version: 1,
    services: { fs: { use: "files", root: "project", accessLog: "log/access.jsonl" } },
    programs: {
      agent: { use: "./change.mjs" },
      process: { use: "./change.mjs" },
      isolate: { use: "./change.mjs", isolation: "isolate" },
    },
    start: [
      {
        program: "agent",
        args,
        grants: { kernel: kernelGrant, work: { service: "fs", ops: fileOps, delegate: 1 } },
      },
    ],
  });
  writeFiles(folder, {
    "change.mjs": `export default (context) => (${changeFiles})(${block}, context);`,
    "work.json": configWith({ tag, sizes: [3 << 20, 100, 300_000], workers: ["process", "isolate"] }),
    "next.json": configWith({ tag: `${tag}next`, sizes: [] }),
  });
  return { args: ["run", "work.json"], next: () => ["run", "next.json"] };
}

/** Gives the replies in order to the prompt that begins with `tag`, and ends any other turn at once. */
const replying =
  (tag, replies) =>
  ({ messages }) => {
    const asked = messages.findLastIndex(({ role, content }) => role === "user" && /Round /.test(content));
    const given = messages.slice(asked).filter(({ role }) => role === "assistant").length;
    return (messages[asked]?.content.includes(`Round ${tag}.`) && replies[given]) || "Done.";
  };

const keepingFacts = (body) =>
  proposing(
    ...materialOf(body).flatMap(
      ({ message, text }) => /Round \w+\./.exec(text)?.map((fact) => add(fact, message)) ?? [],
    ),
  );

function chat(folder, tag, flags, hasHistory) {
  const project = ["--project", join(folder, "project")];
  const say = (prompt) => ["chat", ...flags, ...project, ...(hasHistory() ? ["--resume"] : []), "-p", prompt];
  const model = replying(tag, [
    together(write(`${tag}/a`, block(`${tag}a`, 9000)), write("shared", block(`${tag}shared`, 3000))),
    together(
      call("edit_file", { path: `${tag}/a`, old: `[${tag}a `, new: `[${tag}edited ` }),
      call("memory_write", { text: `The round ${tag} has written its files.` }),
    ),
    exec(`mkdir ${tag}/made; sleep 0.03`),
    call("run_code", {
      code: `await tools.write_file(${JSON.stringify({ path: `${tag}/b`, content: block(`${tag}b`, 20) })})`,
    }),
    call("memory_write", { text: `The round ${tag} is over.`, scope: "private" }),
  ]);
  return { args: say(`Round ${tag}.`), next: () => say("Round over."), model };
}

function consolidate(folder, tag, flags) {
  const common = [...flags, "--project", join(folder, "project")];
  const args = ["memory", "consolidate", ...common];
  return {
    first: ["chat", ...common, "-p", `Round ${tag}.`],
    args,
    next: () => args,
    model: (body) => (body.response_format ? keepingFacts(body) : "Noted."),
  };
}

function batch(folder, tag, flags) {
  const task = (id) => ({ id, prompt: `Round ${tag}.`, workspace: "project", check: `test -d ${tag}` });
  writeFiles(folder, {
    [`${tag}.jsonl`]: ["one", "two"].map((id) => `${JSON.stringify(task(id))}\n`).join(""),
  });
  const args = ["batch", `${tag}.jsonl`, ...flags, "--project", join(folder, "project")];
  const model = replying(tag, [write(`${tag}/a`, block(`${tag}a`, 9000))]);
  return { args, next: () => args, model };
}

function team(folder, tag, flags, hasHistory) {
  const { setChecks, delegate, implementer, until, verifyAndDeliver, approving } = quorum;
  const playing = quorum.playing({
    lead: [
      setChecks(`test -f ${tag}/a`),
      delegate(implementer(`${tag}/`)),
      until('"from":"implementer-1"'),
      ...verifyAndDeliver,
    ],
    "implementer-1": [together(write(`${tag}/a`, block(`${tag}a`, 9000)), exec(`mkdir ${tag}/made;`))],
    "verifier-1": approving,
  });
  return {
    args: ["quorum", `Round ${tag}.`, ...flags, "--project", join(folder, "project"), "--rounds", "0"],
    next: chat(folder, tag, flags, hasHistory).next,
    model: (body) => (JSON.stringify(body.messages).includes("Round over.") ? "Done." : playing(body)),
  };
}

const everyKind = ["kernel", "kernel", "kernel", "files", "guest", "guest", "command"];

/** A kind of victim is drawn as often as it is listed. */
export const workloads = {
  run: { prepare: run, share: 8, victims: [...everyKind, "kernel", "files", "isolate host", "helper"] },
  chat: { prepare: chat, share: 6, victims: [...everyKind, "isolate host"] },
  consolidate: { prepare: consolidate, share: 2, victims: ["kernel", "kernel", "guest"] },
  batch: { prepare: batch, share: 2, victims: everyKind },
  quorum: { prepare: team, share: 2, victims: everyKind },
};
