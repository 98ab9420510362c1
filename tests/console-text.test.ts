import { expect, test } from "vitest";
import { blockLength, createBlocks } from "../server/console/runs/markdown/blocks.ts";
import { partsOf } from "../server/console/runs/markdown/tokens.ts";
import { createStory, tell } from "../server/console/runs/story/index.ts";

function blocksOf(text, step = text.length) {
  const blocks = createBlocks();
  for (let at = 0; at < text.length; at += step) blocks.add(text.slice(at, at + step));
  return [...blocks.settled, blocks.last()];
}

test("Markdown is cut between blocks, never inside code, a formula or a list, however it arrives", () => {
  const blocks = [
    "One\r\n\r\n",
    "````\na\n\n```\n\nb\n````\n\n",
    "$$\na\n\nb\n$$\n\n",
    "`$$`\n\n",
    "1. a\n\n   b\n\n2. c\n\n",
    "End\n",
  ];
  for (const step of [1, 7, 1000]) expect(blocksOf(blocks.join(""), step)).toEqual(blocks);
});

test("no block grows past its bound, so that no piece costs more as a reply grows, and nothing is lost", () => {
  for (const unit of ["word ", "x", "a😀", "- item\n", "$$\n\n$"]) {
    const blocks = blocksOf(unit.repeat(40_000), 6);
    expect(Math.max(...blocks.map(({ length }) => length))).toBeLessThanOrEqual(2 * blockLength);
    expect(blocks.every((block) => block.isWellFormed())).toBe(true);
    expect(blocks.join("")).toBe(unit.repeat(40_000));
  }
  expect(blocksOf(`~~~\n${"code\n".repeat(3000)}`).map((block) => block.slice(0, 4))).toEqual(
    Array(3).fill("~~~\n"),
  );
});

test.each([
  ["$5 and $6", []],
  ["from $5-$6, or 5 $ and 6 $", []],
  ["$5 buys $x$", ["x"]],
  ["$2n$ and $ a^2 $", ["2n", "a^2"]],
  [String.raw`$\$5$ \(a\) \[b \\[2pt] c\] $$d$$`, [String.raw`\$5`, "a", String.raw`b \\[2pt] c`, "d"]],
  [
    String.raw`so \begin{align*} a \\ b \end{align*}, \begin{proof}`,
    [String.raw`\begin{align*} a \\ b \end{align*}`],
  ],
])("the formulas of %s", (text, formulas) => {
  expect(partsOf(text).flatMap((part) => part.tex ?? [])).toEqual(formulas);
});

test("a retry voids the pieces before it, an event counts once, and agents that speak at once stay apart", () => {
  const story = createStory();
  const [agent, worker] = ["chat/agent", "chat/agent/worker-1"];
  const events = [
    { type: "reasoning", agent, text: "void" },
    { type: "text", agent, text: "void" },
    { type: "retry", agent, reason: "busy\nverified", delayMs: 0 },
    { type: "reasoning", agent, text: "mine " },
    { type: "reasoning", agent: worker, text: "its " },
    { type: "text", agent: worker, text: "its reply" },
    { type: "reasoning", agent: worker, text: "own" },
    { type: "reasoning", agent, text: "alone" },
    { type: "text", agent, text: "kept" },
  ];
  for (const [index, event] of [...events.entries(), ...events.entries()]) tell(story, event, index + 1);
  expect(story.conversation.items).toEqual([{ type: "reply", pieces: ["kept"] }]);
  expect(
    story.agents.list().map(({ name, passages }) => [name, ...passages.map(({ pieces }) => pieces.join(""))]),
  ).toEqual([
    ["agent", "mine alone"],
    ["worker-1", "its own", "its reply"],
  ]);
  expect(story.log).toMatchObject([{ who: "agent", text: "busy verified. Trying again" }]);
});
