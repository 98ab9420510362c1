/** Many conversations at once on loopback; then SIGKILL in the middle of their work, and a restart. */
import { setMaxListeners } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { childrenOf } from "../../kernel/sandbox/watchdog.ts";
import { identityOf } from "../../runtime/hosting/runs/processes.ts";
import { startScriptedModel } from "../../scripts/scripted-model.ts";
import { messageOf } from "../../sdk/errors.ts";
import { proportionalMemoryOf, treeOf } from "../memory.ts";
import { inFolder } from "../sides.ts";
import { fileText, median } from "../timing.ts";
import { type Conversation, openConversation, script } from "./conversation.ts";
import { timeHealthDuring } from "./health.ts";
import { clientOf, startServer } from "./server.ts";

const [perMember, turnsEach, queuedAtKill] = [5, 5, 3];
/** After this, every request is aborted and the server is stopped. */
const limitMs = 900_000;

interface Figure {
  name: string;
  value: number;
  unit?: string;
  beside?: string;
  must?: string;
  mustMet?: boolean;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const none = (name: string, value: number): Figure => ({ name, value, must: "0", mustMet: value === 0 });
const rounded = (value: number) => (Number.isInteger(value) ? `${value}` : value.toFixed(1));

const identitiesBelow = (pid: number) => treeOf(pid).flatMap((one) => identityOf(one) ?? []);
const stillRunning = (identities: string[]) =>
  identities.filter((identity) => identityOf(Number.parseInt(identity, 10)) === identity).length;

async function measureIn(folder: string, count: number) {
  await using undo = new AsyncDisposableStack();
  const interrupted = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => interrupted.abort());
  setTimeout(() => interrupted.abort(), limitMs).unref();
  const { signal } = interrupted;
  setMaxListeners(0, signal);
  const state = join(folder, "state");
  mkdirSync(state, { mode: 0o700 });
  writeFileSync(join(state, "server.json"), JSON.stringify(count > 64 ? { limits: { runs: count } } : {}));
  const model = undo.adopt(await startScriptedModel(script), (started) => started.close());
  let server = await startServer(state, model.url, signal);
  undo.defer(() => server.end("SIGTERM"));

  const errors: string[] = [];
  const noted = (error: unknown) => void errors.push(messageOf(error));
  const conversations: Conversation[] = [];
  const forEach = (work: (one: Conversation) => Promise<unknown>, onError = noted) =>
    Promise.all(conversations.map((one) => work(one).catch(onError)));

  const openers: (() => Promise<Conversation>)[] = [];
  for (let member = 1; openers.length < count; member++) {
    const [client, name] = [
      clientOf(state, `member ${member}`, () => server.url, signal),
      `project-${member}`,
    ];
    await client.json("POST", "/projects", { name });
    await client.request("PUT", `/projects/${name}/file?path=file.txt`, new Blob([fileText]));
    for (let left = Math.min(perMember, count - openers.length); left > 0; left--)
      openers.push(() => openConversation(client, name));
  }

  console.error(`serve: starting ${count} conversations, for ${turnsEach} turns each`);
  const began = performance.now();
  let startSeconds = 0;
  const health = await timeHealthDuring(server.url, signal, async () => {
    await Promise.all(openers.map((open) => open().then((one) => conversations.push(one), noted)));
    startSeconds = (performance.now() - began) / 1000;
    await forEach(async ({ send, follow, latest }) => {
      for (let turn = 0; turn < turnsEach; turn++) await send().then(() => follow(latest()));
    });
  });
  const turnSeconds = ((performance.now() - began) / 1000 - startSeconds) / turnsEach;
  const memories = childrenOf(server.pid).map((runner) => sum(treeOf(runner).map(proportionalMemoryOf)));
  const serverMemory = proportionalMemoryOf(server.pid);

  console.error("serve: SIGKILL once half of them have had one more turn");
  const halfway = Promise.withResolvers<void>();
  let [turns, killed] = [0, false];
  const working = forEach(
    async ({ send, follow, latest }) => {
      for (let queued = 0; queued < queuedAtKill; queued++) await send();
      await follow(latest(), () => ++turns >= count / 2 && halfway.resolve());
    },
    (error) => void (killed || noted(error)),
  );
  await Promise.race([halfway.promise, working]);
  const beforeKill = identitiesBelow(server.pid);
  killed = true;
  await Promise.all([server.end("SIGKILL"), working]);
  errors.push(...server.loggedErrors);

  console.error("serve: restarting");
  const restarted = performance.now();
  server = await startServer(state, model.url, signal);
  const listeningSeconds = (performance.now() - restarted) / 1000;
  await forEach(({ follow, latest }) => follow(latest()));
  const recoveredSeconds = (performance.now() - restarted) / 1000;
  const audits = await Promise.all(conversations.map(({ audit }) => audit()));
  const total = (key: keyof (typeof audits)[number]) => sum(audits.map((audit) => audit[key]));
  const strayAfterKill = stillRunning(beforeKill);

  const beforeStop = identitiesBelow(server.pid);
  await server.end("SIGTERM");
  await sleep(1000);
  errors.push(...server.loggedErrors);

  const { ours, peer } = health;
  const ms = (key: "p50" | "p99" | "max"): Figure => ({
    ...{ name: `/healthz ${key}, of ${ours.count}`, value: ours[key], unit: "ms" },
    beside: `${rounded(peer[key])} ms, bare node:http`,
  });
  const figures: Figure[] = [
    none("errors", errors.length + ours.failed),
    ms("p50"),
    { ...ms("p99"), must: "under 100", mustMet: ours.p99 < 100 },
    ms("max"),
    { name: "a conversation's processes, PSS: median", value: median(memories), unit: "MB" },
    { name: "the largest", value: Math.max(...memories), unit: "MB" },
    { name: "the server itself", value: serverMemory, unit: "MB" },
    { name: "starting them all", value: startSeconds, unit: "s" },
    { name: "a turn of each, at once", value: turnSeconds, unit: "s", beside: "2.3 s, the model's waits" },
    { name: "after SIGKILL: listening", value: listeningSeconds, unit: "s" },
    { name: "every message answered", value: recoveredSeconds, unit: "s" },
    none(`messages lost, of ${total("acknowledged")} acknowledged`, total("lost")),
    none("messages answered twice", total("repeated")),
    none("runs not shown as interrupted and resumed", count - total("resumed")),
    none(`stray processes, of ${beforeKill.length}`, strayAfterKill),
    none("the same after SIGTERM", stillRunning(beforeStop)),
  ];
  for (const error of errors.slice(0, 10)) console.error(`serve: ${error}`);
  return { conversations: count, figures, errors };
}

export const measureServing = (count: number) => inFolder((folder) => measureIn(folder, count));

export const servingTable = ({
  conversations,
  figures,
}: Awaited<ReturnType<typeof measureIn>>): string[][] => [
  [`${conversations} conversations at once`, "Nucleus", "Beside", "Must"],
  ...figures.map(({ name, value, unit = "", beside = "", must, mustMet }) => [
    ...[name, `${rounded(value)} ${unit}`, beside],
    must ? `${must} ${mustMet ? "met" : "missed"}` : "",
  ]),
];
