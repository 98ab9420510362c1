/** A quorum's result for a person: the evidence, and last the verdict. */
import { join } from "node:path";
import { shown } from "../../runtime/places.ts";
import { howItEnded } from "../../runtime/quorum/ending.ts";
import type { Outcome, QuorumResult } from "../../runtime/quorum/types.ts";
import { quoted as shellWord } from "../../sdk/quote.ts";
import { clipped, counted, diffLines, inert, inertIndented, paint } from "../text.ts";

const most = { changes: 50, patchLines: 80, outputLines: 12 };
const sources = { project: "the project's", person: "yours", lead: "the lead's" };

/** Indented, so that no model's line can pose as one of ours. */
const quoted = (text: string, indent = "  ") =>
  text.trim()
    ? text
        .trimEnd()
        .split("\n")
        .map((line) => indent + inertIndented(line))
    : [];

const firstOf = (lines: string[], count: number) =>
  lines.length > count
    ? [...lines.slice(0, count), `  and ${lines.length - count} more, in change.patch`]
    : lines;

export function summaryOf(result: QuorumResult, stream: NodeJS.WriteStream): string[] {
  const { verified, changes, testChanges, checks, counterexamples, folder } = result;
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? [paint("bold", title, stream), ...lines, ""] : [];

  function run(command: string, about: string, final?: Outcome): string[] {
    const mark = final ? paint(final.passed ? "green" : "red", final.passed ? "✓" : "✗", stream) : "?";
    const now = final ? `it ${howItEnded(final)} (${final.call})` : "it was not run on this tree";
    const output = final?.passed === false ? quoted(final.output, "    | ").slice(-most.outputLines) : [];
    return [`  ${mark} ${inert(clipped(command, 400))}`, `    ${inert(about)}: ${now}`, ...output];
  }

  const verdict = result.verdicts.findLast(({ tree }) => tree === result.tree);
  const caveat =
    testChanges.length > 0 ? `, with changes to ${counted(testChanges.length, "test file")}` : "";
  const left =
    changes.length > 0
      ? [
          "The changes stay in the project, unverified. To take them back, in its folder:",
          // Below the top of a repository, a plain `git apply` skips every path in silence.
          `  git --git-dir=/dev/null apply ${inert(shellWord(join(folder, "undo.patch")))}`,
        ]
      : result.tree === result.originalTree
        ? ["The project is as it was."]
        : [];
  return [
    ...section("The lead says", quoted(result.summary ?? "")),
    ...section("The verifier says", quoted(verdict?.text ?? "")),
    ...section(
      "Changes",
      firstOf(
        changes.map(({ how, path }) => `  ${how.padEnd(7)} ${inert(path)}`),
        most.changes,
      ),
    ),
    ...section(
      "Changes to existing tests, and to what runs them",
      testChanges.flatMap(({ how, path, patch }) => [
        `  ${how} ${inert(path)}`,
        ...firstOf(
          diffLines(patch.slice(patch.indexOf("\n@@") + 1), stream).map((line) => `    ${line}`),
          most.patchLines,
        ),
      ]),
    ),
    ...section(
      "Too large for the patches",
      result.omitted.map((path) => `  ${inert(path)}`),
    ),
    ...section(
      "Checks",
      checks.flatMap(({ command, source, original, final }) =>
        run(command, `${sources[source]}, ${original.passed ? "passing" : "failing"} before`, final),
      ),
    ),
    ...section(
      "Counterexamples",
      counterexamples.flatMap(({ command, by, why, final }) => [
        ...run(command, `from ${by}`, final),
        ...quoted(clipped(why, 400), "    "),
      ]),
    ),
    ...section(
      "Against delivery",
      result.faults.map((fault) => `  ${inert(fault)}`),
    ),
    `Evidence: ${inert(shown(folder))}`,
    `Records:  ${inert(shown(result.out))}`,
    ...(verified
      ? [`${paint("green", "verified", stream)}: tree ${result.tree?.slice(0, 12)}${caveat}`]
      : [...left, `${paint("red", "not verified", stream)}: ${inert(clipped(result.reason, 400))}`]),
  ];
}
