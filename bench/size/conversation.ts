/** A long chat at a terminal, in a window so small that it is compacted again and again, and then all that reads it. */
import assert from "node:assert/strict";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Reply, WireBody } from "../../scripts/scripted-model.ts";
import { memoryOf, treeOf } from "../memory.ts";
import { fileText } from "../timing.ts";
import { call, lastIn, openStage, type Random, type Started } from "./stage.ts";

const windowFlags = ["--context-window", "32000"];

/** The Node processes under the terminal, in the order in which they started: the front comes first. */
const weigh = ({ pid }: Started): number[] =>
  treeOf(pid)
    .sort((a, b) => a - b)
    .map(memoryOf)
    .filter((megabytes) => megabytes > 5)
    .map(Math.round);

/** A turn is a prompt, a call of a tool and an answer. */
export async function holdConversation(turns: number, random: Random) {
  await using stage = await openStage(`${turns} turns`);
  writeFileSync(join(stage.project, "file.txt"), fileText);
  const counts = { results: 0, compactions: 0, largestRequest: 0 };

  function anyCall(): Reply {
    const draw = random();
    if (draw < 0.7) return call("read_file", { path: "file.txt" });
    if (draw < 0.85) return call("write_file", { path: "notes.txt", content: `${draw}\n` });
    return draw < 0.95 ? call("exec", { command: "wc -l file.txt" }) : call("grep", { pattern: "abcde" });
  }
  function converse(body: WireBody): Reply {
    counts.largestRequest = Math.max(counts.largestRequest, body.messages.length);
    if (!body.tools) return `Summary ${++counts.compactions}.`;
    if (body.messages.at(-1)?.role !== "tool") return anyCall();
    assert(!lastIn(body).startsWith("Error"), lastIn(body));
    return `Answer ${++counts.results}. ${"That is how it stands. ".repeat(20)}`;
  }
  stage.play(converse);

  const terminal = stage.atTerminal("chat", ...stage.flags, ...windowFlags);
  await terminal.until("/help lists the commands.");
  let turn = 0;
  async function talk(count: number): Promise<void> {
    for (const last = turn + count; turn < last; ) {
      const said = await terminal.enter(`Question ${++turn}.`);
      assert(said.includes(`Answer ${turn}.`), said);
      if (turn % 200 === 0) console.error(`turn ${turn} of ${turns}`);
    }
  }
  await stage.measure("the first 100 turns", () => talk(100));
  const earlyMb = weigh(terminal);
  await talk(turns - 200);
  await stage.measure("the last 100 turns", () => talk(100));
  const lateMb = weigh(terminal);
  terminal.child.stdin.write("\x04");
  assert.equal((await stage.measure("exit and seal", () => terminal.ended)).status, 0);
  const out = join(stage.state, "runs", String(readdirSync(join(stage.state, "runs"))[0]));

  const printed = async (step: string, ...args: string[]) =>
    (await stage.measure(step, () => stage.succeed(...args))).stdout;
  const json = async (step: string, ...args: string[]) => JSON.parse(await printed(step, ...args, "--json"));

  const resumed = await json(
    "resume",
    "chat",
    ...stage.flags,
    ...windowFlags,
    "--resume",
    "-p",
    "Once more.",
  );
  const { conversations } = await json("sessions", "sessions");
  const shown = await printed("sessions show", "sessions", "show", resumed.conversation);
  const verified = await json("audit verify", "audit", "verify", out);
  const log = await printed("audit log", "audit", "log", out);
  const found = await printed(
    "audit log --op",
    "audit",
    "log",
    out,
    "--op",
    "complete",
    "--type",
    "call",
    "--format",
    "jsonl",
  );
  const report = join(stage.folder, "report.html");
  await printed("audit report", "audit", "report", out, "--out", report);

  const extracted = new Set<string>();
  stage.play((body) => {
    for (const [question] of lastIn(body).matchAll(/Question \d+/g)) extracted.add(question);
    const change = { action: "add", id: 0, source: 1, text: `There were ${extracted.size} questions.` };
    return JSON.stringify({ changes: [change] });
  });
  await printed("memory consolidate", "memory", "consolidate", ...stage.flags, "--max-tokens", "10000000");

  return {
    ...{ costs: stage.costs, ...counts, earlyMb, lateMb },
    resumed: resumed.answer.split(".")[0],
    listed: conversations.length,
    shown: shown.match(/^ {2}Question \d+\.$/gm)?.length,
    verified: verified.runs[0].status,
    records: verified.runs[0].records,
    logged: log.split("\n").length - 1,
    found: found.split("\n").length - 1,
    reportMb: statSync(report).size / 2 ** 20,
    extracted: extracted.size,
  };
}
