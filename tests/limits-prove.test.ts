/** The limits of a proof search, from both sides, and that its work does not grow with its tree. */
import { PassThrough } from "node:stream";
import { describe, expect, test } from "vitest";
import { drawTree } from "../cli/prove/drawing.ts";
import { paced } from "../runtime/jobs/prove/paced.ts";
import { frontier } from "../runtime/prove/frontier.ts";
import { outlineOf } from "../runtime/prove/outline.ts";
import { requireBounds } from "../runtime/prove/plan.ts";
import { lemmasFor } from "../runtime/prove/source.ts";
import { openStore } from "../runtime/prove/store.ts";
import { temporaryFolder } from "./support/project.ts";
import { planted, sketch } from "./support/tree.ts";

const problem = { theorem: "t" };
const movesOn = (tree, goal, ...terms) =>
  frontier(tree, ...terms).flatMap((one) => (one.goal === goal ? one.move : []));

/** Each goal gets a step with 25 holes, until there are `count`. */
function filled(count, bounds) {
  const { tree, submit } = planted(bounds);
  for (let goal = 0; tree.goals.length < count; goal++) {
    const length = Math.min(25, count - tree.goals.length);
    const fits = submit(goal, "model", sketch(...Array.from({ length }, (_, at) => `: Q ${goal} ${at}`)));
    if (!fits) break;
  }
  return { tree, submit };
}

/** A path from the problem, with a step of each move. */
function chain(...moves) {
  const { tree, submit } = planted();
  for (const [goal, move] of moves.entries()) {
    submit(goal, move, sketch(`: Q ${goal}`));
    submit(goal + 1, "tactics");
  }
  return tree;
}

test("a search may have 32 workers and 100,000 goals, and no more", () => {
  expect(() => requireBounds(32, 100_000)).not.toThrow();
  expect(() => requireBounds(33)).toThrow("--workers can be at most 32");
  expect(() => requireBounds(1, 100_001)).toThrow("--max-goals can be at most 100000");
});

test("a tree has at most 400 goals, and a move that found no room is open again under another bound", () => {
  const { tree, submit } = filled(400);
  expect(tree.goals).toHaveLength(400);
  expect(submit(0, "cases", sketch(": R"))).toBe(false);
  expect(tree.goals).toHaveLength(400);
  expect(movesOn(tree, 0, 0)).not.toContain("cases");
  expect(movesOn(tree, 0, 0, 401)).toContain("cases");
});

test("a path has three splits, and no fourth", () => {
  expect(movesOn(chain("cases", "induction"), 2, 0)).toContain("cases");
  expect(movesOn(chain("cases", "induction", "generalise"), 3, 0)).toEqual([]);
});

test("the model's attempts halve at each of two levels, and end below them", () => {
  const tree = chain("sketch", "sketch", "sketch");
  const asks = (goal) => movesOn(tree, goal, 4).filter((move) => move === "model").length;
  expect([0, 1, 2, 3].map(asks)).toEqual([4, 2, 1, 0]);
});

test("a proof is repaired twice, and no third time", () => {
  const { tree, submit } = planted();
  submit(0, "model", {
    candidates: [{ proof: "no", holes: [], errors: [{ line: 1, column: 1, text: "" }] }],
  });
  const offers = (repairs) => {
    tree.steps[0].repairs = repairs;
    return movesOn(tree, 0, 1).includes("repair");
  };
  expect([0, 1, 2].map(offers)).toEqual([true, true, false]);
});

test("a drawing has up to 61 lines, of which the last may count the rest", () => {
  const drawn = (goals) => drawTree(outlineOf(problem, filled(goals).tree), new PassThrough());
  expect(drawn(58)).toHaveLength(61);
  expect(drawn(58).at(-1)).toContain("? goal");
  expect(drawn(59).slice(60)).toEqual(["and 2 more lines, which --json has"]);
});

describe("in a tree of 10,000 goals", () => {
  /** How often `work` reads one of `rows`. */
  function reads(rows, key, work) {
    let count = 0;
    for (const row of rows) {
      const value = row[key];
      Object.defineProperty(row, key, { get: () => ++count && value, enumerable: true });
    }
    work();
    return count;
  }

  test("a new step is not compared with every statement", () => {
    const { tree, submit } = filled(10_000, { maxGoals: 10_002 });
    expect(reads(tree.goals, "statement", () => submit(0, "cases", sketch(": A", ": B")))).toBeLessThan(20);
    expect(tree.goals).toHaveLength(10_002);
  });

  test("listing the moves reads each step about once", () => {
    const { tree } = filled(10_000, { maxGoals: 10_000 });
    expect(reads(tree.steps, "goal", () => frontier(tree, 4))).toBeLessThan(2 * tree.steps.length);
  });

  test("a proof's lemmas are found by their whole names, each after those that it uses", () => {
    const { tree } = filled(10_000, { maxGoals: 10_000 });
    for (const goal of tree.goals.slice(1))
      goal.proof = {
        text: goal.id === 7 ? "t_lemma9000 a.t_lemma5" : "rfl",
        step: 0,
        order: 10_000 - goal.id,
      };
    const find = () => lemmasFor(problem, tree, "⟨t_lemma7, t_lemma80', t_lemma06, t_lemma10000⟩");
    expect(find().map(({ id }) => id)).toEqual([9000, 7]);
    expect(reads(tree.goals, "proof", find)).toBeLessThan(20);
  });
});

describe("for a search on several hosts", () => {
  test("the store says whether a tree has changed, with no need to read it", () => {
    const folder = temporaryFolder();
    using lead = openStore(folder);
    using search = openStore(folder);
    const tree = search.open("id", "", false);
    const before = lead.version();
    expect(lead.version()).toBe(before);
    tree.save(planted().tree.goals);
    expect(lead.version()).not.toBe(before);
  });

  test.each([
    [1, 1000],
    [100, 5000],
  ])("a save that takes %i ms is next made after %i ms", (takes, rest) => {
    let [now, saves] = [0, 0];
    const save = paced(
      () => {
        now += takes;
        saves++;
      },
      () => now,
    );
    const savesAt = (time) => {
      now = time;
      save();
      return saves;
    };
    expect([0, rest - 1, rest].map(savesAt)).toEqual([1, 1, 2]);
  });
});
