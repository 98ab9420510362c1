/** `report.md`. Code writes all of it that is not in a quotation or a block. */
import { basename, join } from "node:path";
import { isOverseen } from "../run.ts";
import { counted, inert } from "../text.ts";
import { reportFile, writeWhole } from "./folder.ts";
import { fenced, quoted } from "./markdown.ts";
import { acceptedIn, type Entry, type MemberReport, membersOf, proofOfProblem, type State } from "./state.ts";

const leanFiles = (id: number) => [`lean/entry-${id}.lean`, `lean/entry-${id}.proof.lean`] as const;
const section = (title: string, blocks: string[][]) => [
  `## ${title}`,
  ...(blocks.length > 0 ? blocks.flat() : ["Nothing."]),
];
const titleOf = ({ id, kind, from }: Entry) => `### Entry ${id}: ${kind.replace("_", " ")}, by ${from}`;

function standing(state: State): string[] {
  const { target } = state.setup;
  const proof = proofOfProblem(state);
  if (!target)
    return ["**The problem is not proved.** You have not supplied or confirmed a Lean statement of it."];
  const origin = `the statement that ${inert(target.by)} ${target.entry === undefined ? "supplied" : `confirmed (entry ${target.entry})`}`;
  return [
    proof
      ? `**The problem is proved**, by entry ${proof.id}. Lean verified the theorem \`${target.statement.theorem}\` of ${origin}:`
      : `**The problem is not proved.** No proof of ${origin} has passed Lean:`,
    fenced(target.statement.text, "lean"),
  ];
}

export function entryBlocks(entry: Entry): string[] {
  const { id, text, statement, verified } = entry;
  if (!statement) return [titleOf(entry), quoted(text)];
  const block = fenced(statement.text, "lean");
  if (!verified) return [titleOf(entry), quoted(text), "Its Lean statement has no proof here:", block];
  return [
    titleOf(entry),
    `Lean-verified, with Lean ${verified.lean} and the axioms ${verified.axioms.join(", ") || "none"}: the last theorem of this file.`,
    block,
    "What its author says that it means, which nothing has checked:",
    quoted(text),
    `To check it again: \`nucleus lean check ${leanFiles(id).join(" ")}\``,
  ];
}

function reportBlocks(
  { entries }: State,
  { id, from, conclusion, text, cites, feedback, accepted }: MemberReport,
): string[] {
  const argued = cites.filter((cited) => !entries[cited - 1]?.verified);
  return [
    `### Report ${id}, by ${from}${accepted === undefined ? "" : ": accepted by the coordinator"}`,
    ...[quoted(conclusion), "Its argument:", quoted(text)],
    ...(cites.length > 0
      ? [`It cites entries ${cites.join(", ")}. Of those, only argued: ${argued.join(", ") || "none"}.`]
      : []),
    ...(feedback === undefined ? [] : ["The coordinator's feedback:", quoted(feedback)]),
    ...(accepted === undefined ? [] : ["The coordinator's reasons:", quoted(accepted)]),
  ];
}

function decision(state: State): string[] {
  const { id } = state.setup;
  const accepted = acceptedIn(state);
  const command = (more = "") => (isOverseen() ? "." : `: \`nucleus ultramath --resume ${id}${more}\``);
  const canConfirm = !state.setup.target && state.entries.some(({ statement }) => statement);
  return [
    "## Your decision",
    accepted
      ? `The coordinator accepted report ${accepted.id}. That is a model's opinion. Whether it settles the problem is for you to decide.`
      : `No report has been accepted. What to make of the work is for you to decide.${isOverseen() ? "" : ` To go on${command()}`}`,
    ...(canConfirm
      ? [
          `If an entry's Lean statement says just what the problem does, confirm it${command(" --confirm ENTRY")}`,
        ]
      : []),
  ];
}

export function reportText(state: State): string {
  const { setup, entries, reports } = state;
  const accepted = acceptedIn(state);
  const verified = entries.filter((entry) => entry.verified);
  const [deadEnds, argued] = [true, false].map((isDead) =>
    entries.filter((entry) => !entry.verified && (entry.kind === "dead_end") === isDead).map(entryBlocks),
  );
  const inOrder = [...(accepted ? [accepted] : []), ...reports.filter((report) => report !== accepted)];
  const members = membersOf(state).map(({ name, direction, spent, fault }) => [
    `### ${name}, ${counted(spent, "token")}`,
    direction === undefined ? "It has no direction." : quoted(direction),
    ...(fault === undefined ? [] : ["It stopped early:", quoted(fault)]),
  ]);
  const records = [
    ...setup.runs.map(({ out }) => out),
    ...verified.map((entry) => entry.verified?.records ?? ""),
  ].map((folder) => (isOverseen() ? basename(folder) : folder));
  return `${[
    `# Ultramath ${setup.id}`,
    ...["## The problem", quoted(setup.problem.text), ...standing(state), ...decision(state)],
    ...section("Proved in Lean", verified.map(entryBlocks)),
    ...new Set(verified.flatMap((entry) => entry.verified?.warning ?? [])),
    ...section("Argued, and not verified", [
      ...inOrder.map((report) => reportBlocks(state, report)),
      ...(argued ?? []),
    ]),
    ...section("Dead ends", deadEnds ?? []),
    ...section("Directions", members),
    ...["## Records", "For `nucleus audit`:", fenced([...new Set(records)].join("\n"))],
  ].join("\n\n")}\n`;
}

/** With `since`, the Lean files of the first so many entries are taken to be there. */
export function writeReport(state: State, since = 0): void {
  const { setup } = state;
  for (const { id, statement, verified } of state.entries.slice(since)) {
    const [stated, proved] = leanFiles(id);
    if (statement) writeWhole(join(setup.folder, stated), statement.text);
    if (verified) writeWhole(join(setup.folder, proved), verified.proof);
  }
  writeWhole(reportFile(setup), reportText(state));
}
