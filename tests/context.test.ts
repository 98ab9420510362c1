/** What the model is sent, and how it is kept within the window. The scripted server refuses an unpaired call. */
import { describe, expect, test } from "vitest";
import { createContext } from "../agents/loop/context.ts";
import { call, chatProject } from "./support/chat.ts";
import { apis } from "./support/model.ts";
import { calling, converse, failure, illFormedIn, resultsOf, taskOf, tryTools } from "./support/tools.ts";

const isSummary = (body) => /Write the summary/.test(JSON.stringify(body.messages[0]));
const sizeOf = (body) => JSON.stringify(body).length / 4;
const contextEvents = (track) => track.filter(({ type }) => type === "context").map(({ how }) => how);
const reader = { role: "reader", roles: { reader: { description: "Reads.", tools: ["read_file"] } } };
const overflow = (window) => ({
  status: 400,
  body: { error: { message: `This model's maximum context length is ${window} tokens.` } },
});
const readBig = { name: "read_file", args: { path: "big" } };
const big = "a line of a long file\n".repeat(200);

test("each request begins with the whole of the one before, so that a server can cache it", async () => {
  const chat = await chatProject([call("list_dir"), call("exec", { command: "touch new" }), "Done."]);
  await chat.run();
  const [first, ...later] = chat.bodies();
  expect(later).toHaveLength(2);
  for (const [index, body] of later.entries()) {
    const { messages } = chat.bodies()[index];
    expect(JSON.stringify(body.messages.slice(0, messages.length))).toBe(JSON.stringify(messages));
    expect(JSON.stringify(body.tools)).toBe(JSON.stringify(first.tools));
  }
});

test("a note fills the window as any other message does", () => {
  const [noted, told] = [1, 2].map(() =>
    createContext({ contextWindow: 8000, maxOutputTokens: 1 }, () => {}),
  );
  noted.addNote(big);
  told.add({ role: "user", text: big });
  expect(noted.used()).toBeGreaterThan(0.1);
  expect(noted.occupancy()).toEqual(told.occupancy());
});

test("a result that is cut among emoji, or holds a lone surrogate, is sent and recorded well formed", async () => {
  const { said, bodies, records, track } = await tryTools(
    {
      even: ["exec", { command: "cat even" }],
      odd: ["exec", { command: "cat odd" }],
      line: ["read_file", { path: "odd" }],
      lone: ["run_code", { code: 'return "a\\ud83d"' }],
      thrown: ["run_code", { code: 'throw new Error("\\udc00")' }],
    },
    { files: { even: "😀".repeat(15_500), odd: `x${"😀".repeat(15_500)}` } },
  );
  for (const text of [said.even, said.odd]) expect(text).toMatch(/😀\n\[\d+ characters left out.*\]\n😀/u);
  expect(said.line).toMatch(/^x😀+\n\[Line 1 is too long/u);
  expect(said.lone).toBe("a\ufffd");
  expect(illFormedIn([bodies(), records, track])).toEqual([]);
});

test("a call whose arguments were cut off is not run, and the model is told", async () => {
  const cut = { name: "write_file", args: '{"path":"a","content":"half' };
  const chat = await chatProject([{ calls: [cut], finish: "length" }, "Done."]);
  const { results, find, report } = await chat.run();
  expect([report.stop, results]).toEqual(["answered", [failure("invalid", "cut off")]]);
  expect(find("call", { service: "files", op: "create" })).toEqual([]);
});

test("reasoning that came with a call goes back in the next request, and into the track", async () => {
  const chat = await chatProject([{ reasoning: "Look first.", ...call("list_dir") }, "Done."]);
  const { track } = await chat.run();
  expect(chat.bodies()[1].messages.at(-2)).toMatchObject({ reasoning_content: "Look first." });
  expect(track.find(({ type }) => type === "assistant")).toMatchObject({ reasoning: "Look first." });
});

test("a reply with only reasoning is no answer", async () => {
  const { status, report } = await (await chatProject([{ reasoning: "Hmm." }])).run();
  expect([status, report.error]).toEqual([1, "the model gave no answer"]);
});

test("a call to no tool, or with wrong arguments, gets a result that says what there is", async () => {
  const { said } = await tryTools({
    unknown: ["bash", { command: "ls" }],
    misnamed: ["read_file", { file: "a" }],
    quoted: ["exec", { command: "echo hi", timeout: "5", background: null }],
  });
  expect(said).toEqual({
    unknown: failure("not_found", "Your tools: read_file, write_file"),
    misnamed: failure(
      "invalid",
      'path is missing; Unrecognized key: "file". read_file takes path, offset, limit',
    ),
    quoted: "hi\n[Exit status 0.]",
  });
});

test("context_occupancy follows the server's own count", async () => {
  const counted = { ...call("context_occupancy"), usage: { input: 50_000, output: 1 } };
  const { results } = await (await chatProject([counted, "Done."])).run("Go.", [
    "--context-window",
    "100000",
  ]);
  expect(results).toEqual([expect.stringMatching(/^About 50\d{3} of 100000 tokens \(5[01]%\)\.$/)]);
});

test("context_compact, called between two others, keeps all three with their results, and the prompt", async () => {
  const three = calling({ a: ["list_dir", {}], b: ["context_compact", {}], c: ["list_dir", {}] });
  const chat = await chatProject([call("read_file", { path: "a" }), three, "The gist.", "Done."], {
    files: { a: "OLD TEXT" },
  });
  await chat.run("The task.");
  const [summary, last] = chat.bodies().slice(-2);
  expect([taskOf(summary), summary.tools]).toEqual([expect.stringContaining("OLD TEXT"), undefined]);
  expect(taskOf(last)).toMatch(/The gist\..*The task\./s);
  expect(last.messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(["a", "b", "c"]);
  expect(JSON.stringify(last)).not.toContain("OLD TEXT");
});

test("older long results are pruned before anything is summarised", async () => {
  const chat = await chatProject([...Array(7).fill({ calls: [readBig] }), "Done."], {
    files: { big },
    settings: reader,
  });
  const { track, results } = await chat.run("Go.", ["--context-window", "8000"]);
  expect(contextEvents(track)).toEqual(["pruned"]);
  expect([results[0], results.at(-1)]).toEqual([expect.stringContaining("left out: pruned"), big]);
  expect(Object.values(resultsOf(track))).toEqual(Array(7).fill(big));
});

test.each(apis)("%s: parallel calls stay paired through several compactions", async (api) => {
  let replies = 0;
  const reply = { text: "Let me think. ".repeat(200), calls: [readBig, readBig, readBig] };
  const chat = await chatProject(
    (body) => (isSummary(body) ? "The gist." : ++replies > 16 ? "Done." : reply),
    {
      files: { big },
      settings: (baseUrl) => ({ ...reader, models: { scripted: { baseUrl, api, contextWindow: 8000 } } }),
    },
  );
  const { report, track } = await chat.run("The task.");
  expect(report.stop).toBe("answered");
  expect(contextEvents(track).filter((how) => how === "compacted").length).toBeGreaterThan(1);
  expect(Math.max(...chat.bodies().map(sizeOf))).toBeLessThan(8000);
  expect(JSON.stringify(chat.bodies().at(-1).messages)).toContain("The task.");
});

describe("when the server says that the context is overfull", () => {
  const wordy = { text: "Let me think. ".repeat(400), calls: [readBig] };

  test.each([
    ["the model summarises", () => "The gist."],
    ["even for the summary, an excerpt serves", () => overflow(6000)],
  ])("%s, and the agent goes on within the stated window", async (_, summary) => {
    let replies = 0;
    function script(body) {
      if (isSummary(body)) return summary();
      if (sizeOf(body) > 6000) return overflow(6000);
      return ++replies > 8 ? "Done." : wordy;
    }
    const chat = await chatProject(script, { files: { big }, settings: reader });
    const { report, track } = await chat.run();
    expect([report.stop, contextEvents(track)]).toEqual(["answered", expect.arrayContaining(["compacted"])]);
    expect(chat.bodies().filter((body) => !isSummary(body) && sizeOf(body) > 6000)).toHaveLength(1);
  });

  test("for the bytes of an image, the image goes and the window stays", async () => {
    const script = [
      call("read_file", { path: "a.png" }),
      { status: 413 },
      call("context_occupancy"),
      "Done.",
    ];
    const chat = await chatProject(script, { files: { "a.png": Buffer.from("89504e470d0a1a0a00", "hex") } });
    const { results } = await chat.run();
    expect(results.slice(-1)).toEqual([expect.stringContaining("of 128000 tokens")]);
  });

  test("whatever it is sent, the turn fails after a few tries, and the conversation can go on", async () => {
    let isFull = true;
    const script = (_, index) => (index < 2 ? wordy : isFull ? overflow(6000) : "Better.");
    const { conversation, bodies } = await converse(script, { files: { big }, settings: reader });
    expect(await conversation.send("Go.")).toMatchObject({
      stop: "failed",
      error: expect.stringContaining("compaction cannot make enough room"),
    });
    expect(bodies().length).toBeLessThan(20);
    isFull = false;
    expect((await conversation.send("Again.")).answer).toBe("Better.");
  });
});
