import { generateKeyPairSync } from "node:crypto";
import { expect, test, vi } from "vitest";
import { placesOf } from "../runtime/hosting/places.ts";
import { mostWaiting } from "../runtime/hosting/runner/backlog.ts";
import { literalsOf } from "../runtime/hosting/runner/literals.ts";
import { createOutbox } from "../runtime/hosting/runner/outbox.ts";
import { createScreen } from "../runtime/hosting/runner/screen.ts";
import { holdStream } from "../runtime/hosting/runner/stream.ts";
import { eventually } from "./support/project.ts";

const ownKey = "the-servers-own-key-0123456789";
vi.stubEnv("NUCLEUS_API_KEY", ownKey);
const places = placesOf("/srv/hosted state", "one");
const literals = literalsOf({ places, settings: {} });
const token = `ghp_${"aB3dE6gH9j".repeat(3)}K1mN4p`;
const labelled = "wJ4lrXUtnF3MI7K7MDENG9bPxRfiCY2hq8Zr5TkV";
const pem = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
const piece = (text, agent = "a", type = "text") => ({ agent, type, text });
const end = (agent = "a") => ({ agent, type: "agent_ended" });
const textOf = (events) => events.map(({ text = "" }) => text).join("");

async function streamed(text, size) {
  const screen = createScreen(literals);
  const shown = [];
  for (let at = 0; at < text.length; at += size)
    shown.push(...(await screen.events([piece(text.slice(at, at + size))])));
  return { early: textOf(shown), pieces: shown, all: textOf([...shown, ...(await screen.events([end()]))]) };
}

test.each([
  ["a token", `Use ${token} for it.`, token],
  ["a token in a script without spaces", `令牌是${token}，请保密。`, token],
  ["a value that only its label gives away", `aws_secret_access_key   =   ${labelled} is it`, labelled],
  ["a private key", `Here:\n${pem}That was it.`, pem.split("\n")[1]],
  [
    "a password in another script",
    "连接postgres://admin:口令很长hunter22@db.example.org/main即可。",
    "口令很长hunter22",
  ],
  ["the server's own key", `It is${ownKey}, yes`, ownKey],
  ["a path of the host with a space in it", `See ${places.files}/a.md and ${places.state}.`, "hosted state"],
])("however %s is cut, the stream shows what the whole text would", async (_, text, secret) => {
  const whole = await createScreen(literals).whole(text);
  expect(whole).not.toContain(secret);
  for (const size of [1, 3, 7, 30]) expect((await streamed(text, size)).all).toBe(whole);
});

test("ordinary text flows as it comes, in any script, and no character is cut in two", async () => {
  expect((await streamed("The sum is 42, as we saw", 2)).early).toBe("The sum is 42, as we ");
  const chinese = "见https://example.org/a所以x等于二😀。".repeat(3);
  const { early, pieces } = await streamed(chinese, 1);
  expect(early).toBe(chinese);
  expect(pieces.filter(({ text }) => !text.isWellFormed())).toEqual([]);
});

test("each agent's streams are held apart, and what a retry voids is never shown", async () => {
  const screen = createScreen(literals);
  const [head, tail] = [token.slice(0, 20), `${token.slice(20)} `];
  const shown = [];
  for (const event of [
    ...[piece(head), piece("so ", "a", "reasoning"), piece("and ", "b"), piece(tail), piece(head, "b")],
    ...[{ agent: "b", type: "retry" }, end("b")],
  ])
    shown.push(...(await screen.events([event])));
  expect(textOf(shown)).toBe("so and [masked: github] ");
});

test("a path stands in only for a whole one, with or without its first slash", () => {
  const { files, state } = places;
  expect(
    literals.replace({ [files]: [files.slice(1), `${state}/runs/r`, `file://${encodeURI(files)}/a`] }),
  ).toEqual({
    "[project]": ["[project]", "[records]/r", "file://[project]/a"],
  });
  expect(literals.inText(`${files}-old`)).toBe("[server]/projects/one/files-old");
});

test("in a call to approve, no two texts get one stand-in, and no text that a model writes passes for one", () => {
  const { files } = places;
  const earlier = literals.exact({ args: files }).args;
  const texts = [files, files.slice(1), encodeURI(files), ownKey, "[project]", "[masked: key]", earlier];
  const { args, standIns } = literals.exact({ args: Object.fromEntries(texts.map((text) => [text, text])) });
  expect(Object.keys(args)).toEqual([...standIns, ...texts.slice(4)]);
  expect(Object.values(args)).toEqual(Object.keys(args));
  expect(standIns.map((one) => one.replace(/ #[\da-f]{8}-\d/, ""))).toEqual([
    ...["[project]", "[project, with no first slash]", "[project, URL-encoded]", "[masked: key]"],
  ]);
  expect(literals.exact({ args: "[project]" })).toEqual({ args: "[project]" });
});

test("text with no place to cut is looked at a number of times that grows with the logarithm of its length", async () => {
  const safeCut = vi.fn(literals.safeCut);
  const pass = holdStream({ ...literals, safeCut }, async () => {});
  for (let count = 0; count < 10_000; count++) expect(await pass("A".repeat(100))).toBe("");
  expect(safeCut.mock.calls.length).toBeLessThan(200);
  expect(await pass("", true)).toHaveLength(1_000_000);
});

test("while the server reads nothing, what waits is merged and bounded, and no turn's end is lost", async () => {
  const [sent, reading] = [[], Promise.withResolvers()];
  const unmasked = { events: async (batch) => batch, whole: async (value) => value };
  const outbox = createOutbox(
    (message) => sent.push(message) && reading.promise,
    unmasked,
    expect.unreachable,
  );
  let views = 0;
  outbox.watch(() => ({ views: ++views }));
  await eventually(() => expect(sent).toHaveLength(1));
  for (let count = 1; count <= 1000; count++) {
    outbox.emit(piece("x"));
    outbox.setSpent(count);
    outbox.viewMayHaveChanged(true);
  }
  const megabyte = "y".repeat(1 << 20);
  for (let count = 0; count < 40; count++) outbox.emit({ agent: "b", type: "tool_result", text: megabyte });
  outbox.emit({ type: "turn", message: 1 });
  reading.resolve();
  await outbox.post({ type: "sealed" });

  expect(sent.map(({ type }) => type)).toEqual(["view", "spent", "view", "events", "sealed"]);
  const { events } = sent[3];
  expect([sent[1].tokens, events[0]]).toEqual([1000, piece("x".repeat(1000))]);
  expect(JSON.stringify(events).length).toBeLessThan(mostWaiting + 2 * megabyte.length);
  expect(events.slice(-2)).toMatchObject([
    { type: "turn" },
    { text: expect.stringMatching(/^24 events were left out/) },
  ]);
});
