/** Each command that uses a model, with a server that stalls or drops at a seeded byte. */
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { openHistory } from "../../runtime/chat/history.ts";
import { apis } from "../support/model.ts";
import { expectSealed } from "../support/records.ts";
import { randomFor, rounds } from "../support/seed.ts";
import { answer, scenes, stage, tally } from "./faults-scenes.ts";

const results = tally("A model server that stalls or drops");
const cuts = {};
afterAll(() => {
  results.print();
  console.log(`Replies that were cut: ${JSON.stringify(cuts)}`);
});

const begin = (response, sent, then) =>
  response.writeHead(200, { "content-type": "text/event-stream" }).write(sent, then);

/** Each gets the start of a reply, which ends at any byte. */
const ways = {
  "stalls before the headers": () => {},
  "stalls after the headers": (response) => begin(response, ""),
  "stalls mid-stream": begin,
  resets: (response, sent) => begin(response, sent, () => response.socket?.resetAndDestroy()),
  "hangs up": (response, sent) => begin(response, sent, () => response.socket?.end()),
  "ends the body": (response, sent) => begin(response, sent, () => response.end()),
};
function drips(response, sent) {
  begin(response, sent.subarray(0, sent.lastIndexOf("\n\n") + 1));
  const timer = setInterval(() => response.write("\n: alive\n\n"), 50);
  response.on("close", () => clearInterval(timer));
}

/** Before the finish reason, and for half of the replies with a call, inside its arguments. */
function cutOf(reply, random) {
  const end = Math.max(reply.lastIndexOf('"finish_reason":"'), reply.lastIndexOf('"stop_reason":"'));
  const call = Math.max(reply.indexOf('"arguments"'), reply.indexOf('"partial_json"'));
  const from = call > 0 && random() < 0.5 ? call : 0;
  return reply.subarray(0, from + Math.floor(random() * (end - from)));
}

/** Passes requests on to the scripted server. `choose` may give a way to spoil the reply. */
function through(choose, random) {
  return async (url) => {
    const server = createServer(async (request, response) => {
      try {
        const body = await buffer(request);
        const upstream = await fetch(new URL(request.url, url), { method: "POST", body });
        const reply = Buffer.from(await upstream.arrayBuffer());
        const way = upstream.ok && choose(String(body));
        if (!way)
          return response
            .writeHead(upstream.status, { "content-type": upstream.headers.get("content-type") })
            .end(reply);
        cuts[way] = (cuts[way] ?? 0) + 1;
        (ways[way] ?? drips)(response, cutOf(reply, random));
      } catch {
        // The command has gone.
        response.destroy();
      }
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}/v1`;
  };
}

function faultsInRecords(set) {
  const records = set.find("**/seal.json", "state").flatMap((seal) => {
    const run = dirname(seal);
    return expectSealed(run).map((record) => ({ ...record, id: `${run} ${record.id}` }));
  });
  const sum = (type, id) =>
    records
      .filter((record) => record.type === type && record.id === id && record.decision !== "deny")
      .reduce((total, { amounts }) => total + (amounts.tokens ?? 0), 0);
  return records.flatMap(({ type, id, op, args, code, spent }) => {
    if (type === "call" && op === "run" && /^echo/.test(args?.command) && !args.command.endsWith("whole"))
      return `half a command was run: ${args.command}`;
    if (type !== "result" || code === "cancelled" || sum("reserve", id) === 0) return [];
    return (spent.tokens ?? 0) === sum("spend", id) ? [] : `${id} is charged what it did not spend`;
  });
}

/** Each step was done once, and each reply is in the history once, but for a start that is marked as cut off. */
function faultsInChat(set) {
  using history = openHistory(join(set.at.state, "nucleus"), false);
  const said = history
    .list()
    .map(({ id }) => history.transcript(id).filter(({ role }) => role === "assistant"))
    .find((replies) => replies.at(-1)?.text === answer);
  const texts = JSON.stringify(said?.map(({ text }) => text).filter((text) => !text.endsWith("[Cut off.]")));
  const effects = [1, 2].map((n) => join(set.at.project, `effect-${n}`));
  return [
    texts !== JSON.stringify(["First a command.", "", "", answer]) && `the history has ${texts}`,
    ...effects.map((path) => existsSync(path) && set.read(path) !== "ran\n" && `${path} was done twice`),
  ].filter(Boolean);
}

const resuming = {
  chat: (set) => set.command(["chat", "--resume", "-p", "Go on."]),
  batch: (set) => set.play(scenes.batch),
  ask: (set) => set.play(scenes.ask),
  quorum(set) {
    set.renew();
    return set.play(scenes.quorum);
  },
  prove: (set) => set.play(scenes.prove, ["--resume"]),
  ultramath: (set) => set.command(["ultramath", "--resume"]),
};
const cases = Object.keys(resuming).flatMap((name) => apis.map((api) => [name, api]));
const pick = (list, random) => list[Math.floor(random() * list.length)];

async function judged(set, name, ended, isOver) {
  return [
    ...set.faultsOf(ended),
    ...faultsInRecords(set),
    ...(isOver && ended.status !== 0 ? [`it failed: ${(ended.stdout + ended.stderr).slice(-400)}`] : []),
    ...(isOver && ["chat", "batch"].includes(name) ? faultsInChat(set) : []),
  ];
}

test.each(cases)(
  "passing: %s on %s says that it tries again, and does each thing once",
  async (name, api) => {
    const wrong = [];
    for (let round = 0; round < rounds(name === "chat" ? 3 : 1); round++) {
      const random = randomFor(`passing ${name} ${api} ${round}`);
      const seen = new Set();
      // The first try of each request is spoilt. A retry may ask for fewer tokens, so only its messages name it.
      function choose(body) {
        const messages = JSON.stringify(JSON.parse(body).messages);
        return !seen.has(messages) && seen.add(messages) && pick(Object.keys(ways), random);
      }
      const set = await stage({ dial: through(choose, random) });
      set.setEndpoint({ api, readTimeoutMs: 700, retries: 8 });
      const ended = await set.play(scenes[name]);
      const faults = await judged(set, name, ended, true);
      // These two show no retry of a request whose reply they do not stream.
      if (!["prove", "ask"].includes(name) && !/broke off its reply|sent nothing for/.test(ended.stderr))
        faults.push("it does not show a retry");
      wrong.push(...results.note(`${name}, ${api}, each request once`, "went on", faults, ended));
    }
    expect(wrong).toEqual([]);
  },
);

test.each(cases)("lasting: %s on %s ends with the cause, and can be resumed", async (name, api) => {
  const wrong = [];
  const all = ["drips keep-alives", ...Object.keys(ways)];
  for (let round = 0; round < rounds(name === "chat" ? all.length : 1); round++) {
    const random = randomFor(`lasting ${name} ${api} ${round}`);
    const way = name === "chat" ? all[round % all.length] : pick(all, random);
    const sound = name === "prove" ? 0 : Math.floor(random() * 3);
    let left = sound;
    const set = await stage({ dial: through(() => left-- <= 0 && way, random) });
    set.setEndpoint({ api, readTimeoutMs: 500, retries: 1, totalTimeoutMs: way in ways ? 60_000 : 1500 });
    const ended = await set.play(scenes[name]);
    const faults = await judged(set, name, ended, false);
    if (ended.status !== 1) faults.push(`its status is ${ended.status}`);
    if (!(ended.stdout + ended.stderr).includes(`the model scripted at ${set.baseUrl}`))
      faults.push("it does not name the server");
    left = Number.POSITIVE_INFINITY;
    set.setEndpoint({ api });
    faults.push(...(await judged(set, name, await resuming[name](set), true)));
    wrong.push(...results.note(`${name}, ${api}, ${way} after ${sound}`, "was resumed", faults, ended));
  }
  expect(wrong).toEqual([]);
});
