/** The board. An entry is argued, unless the verifier has checked a proof of its Lean statement. */
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import { longestSource, type Verdict } from "../../services/lean/interface.ts";
import { textSchema } from "../team/channel-tools.ts";
import { teamTool } from "../team/tools.ts";
import { clipped } from "../text.ts";
import type { Context } from "./context.ts";
import type { Statement } from "./lean.ts";
import { type Entry, entryKinds, proofOfProblem, type State } from "./state.ts";

const boardLimits = { entriesEach: 200, page: 20_000 } as const;

export function entryIn({ entries }: State, id: number): Entry {
  const entry = entries[id - 1];
  if (!entry) throw new NucleusError("not_found", `the board has no entry ${id}. It has ${entries.length}`);
  return entry;
}

/** For a model: one line of JSON, in which the verdict never comes without its statement. */
const entryLine = ({ id, from, kind, text, statement, verified }: Entry): string =>
  JSON.stringify({
    ...{ id, from, kind, argued: text },
    lean: statement && {
      status: verified ? "Lean-verified" : "stated, not proved",
      statement: statement.text,
    },
  });

function pageOf(entries: Entry[]): string {
  const lines: string[] = [];
  let length = 0;
  for (const entry of entries) {
    length += entryLine(entry).length;
    if (length > boardLimits.page && lines.length > 0)
      return [...lines, `[Read on with after: ${entry.id - 1}.]`].join("\n");
    lines.push(entryLine(entry));
  }
  return lines.join("\n") || "There is no such entry yet.";
}

const whyNot = ({ reason, errors, goals }: Verdict) =>
  [reason, ...errors.map(({ line, text }) => `line ${line}: ${text}`), ...goals.map(({ text }) => text)].join(
    "\n",
  );

export function boardTools({ state, save, team, lean, tellMembers }: Context) {
  function requireRoom(from: string): void {
    if (state.entries.filter((entry) => entry.from === from).length >= boardLimits.entriesEach)
      throw new NucleusError(
        "limit",
        `you have posted ${boardLimits.entriesEach} entries, which is the most`,
      );
  }

  function post(fields: Omit<Entry, "id">): number {
    requireRoom(fields.from);
    const entry = { id: state.entries.length + 1, ...fields };
    save("entries", entry);
    const { id, from, kind, text, statement } = entry;
    const news = `Entry ${id} (${kind}${statement ? ", with a Lean statement" : ""}): ${JSON.stringify(clipped(text, 200))}`;
    team.channel.relay(from, "finding", news);
    tellMembers(`[New on the board, from ${from}. ${news}]`, from);
    if (proofOfProblem(state) === entry)
      team.channel.relay("nucleus", "result", `Entry ${id} is on the problem's own Lean statement. Read it.`);
    return id;
  }

  async function statementFor(
    text: string | undefined,
    of: number | undefined,
    signal: AbortSignal,
  ): Promise<Statement | undefined> {
    if (text !== undefined && of !== undefined)
      throw new NucleusError("invalid", 'give "statement" or "of", and not both');
    if (text === undefined)
      return of === undefined ? state.setup.target?.statement : entryIn(state, of).statement;
    return isSupplied(text) ? state.setup.target?.statement : lean?.state(text, { trusted: false, signal });
  }

  /** Only a file that the person wrote may run code in the judge. */
  const isSupplied = (text: string) =>
    state.setup.target?.entry === undefined && state.setup.target?.statement.text === text;

  const kind = z.enum(entryKinds);
  const file = z.string().min(1).max(longestSource).optional();
  return {
    board_post: teamTool({
      description:
        "Shares a lemma, a partial result, a counterexample or a dead end, with its argument. It counts as argued.",
      input: z.strictObject({ kind: kind.exclude(["statement"]), text: textSchema }),
      run: ({ kind, text }, from) => `Posted as entry ${post({ from, kind, text })}.`,
    }),
    board_read: teamTool({
      description: "Gives the board's entries, and with neither argument each member's direction too.",
      input: z.strictObject({ after: z.int().min(0).optional(), id: z.int().min(1).optional() }),
      run({ after, id }) {
        if (id !== undefined) return entryLine(entryIn(state, id));
        const directions = Object.fromEntries(state.seats.map(({ name, direction }) => [name, direction]));
        const page = pageOf(state.entries.slice(after));
        return after === undefined ? `${JSON.stringify({ directions })}\n${page}` : page;
      },
    }),
    ...(lean && {
      board_lean: teamTool({
        description:
          "Posts a Lean 4 statement, a proof, or both. A proof that Lean rejects is not posted, and you get the errors. With neither statement nor of, the proof is of the problem's own statement.",
        input: z.strictObject({
          kind: kind.exclude(["dead_end"]).default("lemma"),
          text: textSchema.describe("What it says, in words."),
          statement: file.describe(
            "The path of a file with plain definitions (no notation, namespace or instance), then one theorem whose proof is sorry.",
          ),
          of: z
            .int()
            .min(1)
            .optional()
            .describe("In place of statement: the entry whose statement you prove."),
          proof: file.describe(
            "The path of a whole file that repeats the definitions and proves the theorem.",
          ),
        }),
        files: ["statement", "proof"],
        async run({ kind, text, statement: given, of, proof }, from, { signal }) {
          requireRoom(from);
          const statement = await statementFor(given, of, signal);
          if (!statement)
            throw new NucleusError(
              "invalid",
              `${of ? `entry ${of}` : "the problem"} has no Lean statement. Give "statement"`,
            );
          if (proof === undefined) {
            if (given === undefined) throw new NucleusError("invalid", 'give "statement", "proof" or both');
            return `Posted as entry ${post({ from, kind, text, statement })}: stated, not proved.`;
          }
          const verdict = await lean.judge(statement, proof, { trusted: isSupplied(statement.text), signal });
          if (!verdict.verified) return `Not posted, since Lean rejects the proof: ${whyNot(verdict)}`;
          const { axioms, warning, records } = verdict;
          const verified = { proof, lean: verdict.lean, axioms, warning, records };
          return `Posted.\n${entryLine(entryIn(state, post({ from, kind, text, statement, verified })))}`;
        },
      }),
    }),
  };
}
