/** verdicts.jsonl was written and labelled by a model, and then checked with Lean 4.33.0. */
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { callLean } from "./support.ts";

const cases = readFileSync(new URL("verdicts.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

/** A rejection for another reason, such as a crash, would show nothing. */
const reasons = {
  "Lean reports an error": ["wrong_proof", "truncated"],
  "declares no theorem target": ["empty_file", "renamed", "exit_command", "fake_success"],
  "rests on sorry": ["sorry", "admit", "sorry_in_helper", "sorry_silenced", "writes_file"],
  "rests on the axiom": ["own_axiom", "target_is_axiom", "native_decide", "bv_decide", "implemented_by"],
  "states something other": [
    "extra_hypothesis",
    "special_case",
    "statement_in_comment",
    "notation_shadow",
    "instance_shadow",
    "auto_implicit",
  ],
  "IsPrime is not the same": ["definition_changed"],
  "kernel refuses target": ["skip_kernel"],
  "unsafe or partial": ["unsafe_loop"],
  "lean.checkTimeMs": ["endless_tactic", "endless_eval"],
  "lean.memoryMb": ["huge_memory"],
  "imports cannot be loaded": ["missing_import"],
};

async function expectVerdicts(chosen, settings) {
  const calls = chosen.flatMap(({ id, header, statement, candidate }) => [
    ["pose", id, { text: `${header}${statement} := by sorry\n` }],
    ["check", id, { candidate }],
  ]);
  const { results } = await callLean(calls, settings);
  for (const [index, { id, expect: wanted }] of chosen.entries()) {
    const reason = Object.keys(reasons).find((text) => reasons[text].includes(id));
    const verdict = results[2 * index + 1];
    expect
      .soft(verdict.verified, `${id}: ${JSON.stringify(results.slice(2 * index, 2 * index + 2))}`)
      .toBe(wanted === "accept");
    if (wanted === "reject") expect.soft(verdict.reason, id).toContain(reason);
  }
}

const isEndless = ({ id }) => id.startsWith("endless");

test("each labelled candidate gets its verdict, for the right reason", () =>
  expectVerdicts(
    cases.filter((one) => !isEndless(one)),
    { memoryMb: 2048, checkTimeMs: 120_000 },
  ));

test("a candidate that never ends is rejected when its time is up", () =>
  expectVerdicts(cases.filter(isEndless), { checkTimeMs: 3000 }));
