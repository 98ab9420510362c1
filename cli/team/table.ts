/** Who is doing what, and what is left of the budget. */
import { describeCall } from "../../runtime/chat/names.ts";
import type { SeatStatus, TeamStatus } from "../../runtime/team/types.ts";
import { clipped, inert } from "../text.ts";
import { cutTo, stringWidth } from "../width.ts";

const compact = (count: number) =>
  count.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

const tokensOf = (spent: number, left?: number) =>
  left === undefined ? `${compact(spent)} tokens` : `${compact(left)} tokens left`;

function doing({ state, call }: SeatStatus): string {
  if (state !== "working") return state;
  return call ? describeCall({ id: "", ...call }) : "thinking";
}

const cell = (text: string, width: number) => {
  const cut = cutTo(text, width);
  return cut + " ".repeat(Math.max(0, width - stringWidth(cut)));
};

export const heading = ({ stage, usage, tokensLeft }: TeamStatus): string =>
  inert(`${stage}  ${tokensOf(usage.totalTokens, tokensLeft)}`);

/** A line for each agent, of at most `width` columns. If there are over `most`, those at work are kept. */
export function seatLines({ seats }: TeamStatus, width: number, most = seats.length): string[] {
  const byUrgency = seats.toSorted((a, b) => Number(b.state === "working") - Number(a.state === "working"));
  const kept = seats.length > most ? byUrgency.slice(0, Math.max(0, most - 1)) : seats;
  const nameWidth = Math.max(...kept.map(({ name }) => name.length), 0);
  const rest = Math.max(10, width - nameWidth - 24);
  const lines = seats
    .filter((seat) => kept.includes(seat))
    .map((seat) => {
      const [purpose, tokens] = [inert(clipped(seat.purpose, 200)), tokensOf(seat.spent, seat.tokensLeft)];
      const cells = [
        seat.name.padEnd(nameWidth),
        tokens.padStart(17),
        cell(doing(seat), Math.floor(rest / 2)),
        purpose,
      ];
      return cutTo(cells.join("  ").trimEnd(), width);
    });
  return kept.length < seats.length ? [...lines, `and ${seats.length - kept.length} more`] : lines;
}
