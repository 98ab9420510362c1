/** Draws a search's tree. */
import type { Outline, OutlineStep } from "../../runtime/prove/types.ts";
import { clipped, counted, inert, paint } from "../text.ts";

const marks = { proved: ["green", "✓"], false: ["red", "✗"], open: ["yellow", "?"] } as const;
const mostLines = 60;

/** A binder list can be long, and the claim at its end matters more. */
const fitted = (text: string, room: number) =>
  text.length <= room
    ? text
    : `${text.slice(0, Math.floor(room / 3))}…${text.slice(-Math.floor((2 * room) / 3) + 1)}`.toWellFormed();

export function drawTree(tree: Outline[], stream: NodeJS.WriteStream): string[] {
  const width = stream.columns || 160;
  const room = (lead: string) => Math.max(20, width - lead.length - 3);

  const below = <Item>(
    items: Item[],
    indent: string,
    draw: (item: Item, lead: string, indent: string) => string[],
  ) =>
    items.flatMap((item, index) =>
      index === items.length - 1
        ? draw(item, `${indent}└─ `, `${indent}   `)
        : draw(item, `${indent}├─ `, `${indent}│  `),
    );

  function drawStep({ move, tactic, error, goals }: OutlineStep, lead: string, indent: string): string[] {
    const text = inert(`${move}: ${error === undefined ? tactic : `failed, ${error}`}`);
    return [lead + paint("dim", clipped(text, room(lead)), stream), ...below(goals, indent, drawGoal)];
  }

  function drawGoal(goal: Outline, lead: string, indent: string): string[] {
    const [colour, mark] = marks[goal.status];
    const name = goal.id === 0 ? "theorem" : `${goal.conjectured ? "conjecture" : "goal"} ${goal.id}`;
    const text = inert(
      `${name} ${goal.statement}${goal.counterexample ? `  (false for ${goal.counterexample})` : ""}`,
    );
    return [
      `${lead}${paint(colour, mark, stream)} ${fitted(text, room(lead))}`,
      ...below(goal.steps, indent, drawStep),
    ];
  }

  const lines = tree.flatMap((goal) => drawGoal(goal, "", ""));
  const more = lines.length - mostLines;
  return more > 1
    ? [...lines.slice(0, mostLines), `and ${counted(more, "more line")}, which --json has`]
    : lines;
}
