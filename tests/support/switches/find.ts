/** Finds the checks in source files by their syntax, and gives each file's text with a switch around every one. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { findShipped } from "../../../runtime/host.ts";
import { repository } from "../project.ts";

const conditionOf = (kind, more = {}) => ({ kind, field: "condition", ...more });
const conditions = {
  any: [
    { inside: { kind: "parenthesized_expression", inside: conditionOf("if_statement") } },
    { inside: conditionOf("ternary_expression") },
  ],
};
const joinedBy = (regex) => ({ kind: "binary_expression", has: { field: "operator", regex } });
const operandOf = (regex) => ({
  not: joinedBy(regex),
  any: ["left", "right"].map((field) => ({ inside: { ...joinedBy(regex), field } })),
});
const argumentOf = (regex) => ({
  inside: { kind: "arguments", inside: { kind: "call_expression", has: { field: "function", regex } } },
});
const method = (regex) => ({
  kind: "property_identifier",
  regex,
  inside: {
    kind: "member_expression",
    inside: { kind: "call_expression", field: "function" },
    not: { regex: "^Math" },
  },
});
const inFunction = { stopBy: "end", any: [{ kind: "statement_block" }, { kind: "arrow_function" }] };
const throws = {
  any: [{ kind: "throw_statement" }, { kind: "statement_block", has: { kind: "throw_statement" } }],
};
const guardsAThrow = {
  inside: { inside: { kind: "if_statement", has: { field: "consequence", ...throws } } },
};

const forced = (value) => (id) => [`$switch.force(${id}, ${value}, `, ")"];
const replaced = (text) => (id) => [`($switch.off(${id}) ? ${text} : `, ")"];
const renamed = (name) => (id) => [`[$switch.off(${id}) ? "${name}" : "`, '"]'];

/** Each way to switch a check off: what it applies to, and the text to put before and after that. */
const ways = {
  never: [conditions, forced(false)],
  always: [{ ...conditions, not: guardsAThrow }, forced(true)],
  "as false": [operandOf("^\\|\\|$"), forced(false)],
  "as true": [operandOf("^&&$"), forced(true)],
  skipped: [
    {
      // One that is all that an `if` does is switched off with its condition.
      not: { inside: { kind: "if_statement" } },
      any: [
        { kind: "expression_statement" },
        { kind: "throw_statement", inside: { inside: { kind: "catch_clause" } } },
      ],
      inside: inFunction,
    },
    (id) => [`{ if (!$switch.off(${id})) `, " }"],
  ],
  "no ceiling": [argumentOf("^Math\\.min$"), replaced("Infinity")],
  "no floor": [{ ...argumentOf("^Math\\.max$"), not: { kind: "spread_element" } }, replaced("-Infinity")],
  "keeps all": [argumentOf("\\.filter$"), replaced("() => true")],
  "left out": [
    {
      any: [
        { kind: "spread_element", inside: { kind: "array", has: { nthChild: 2, pattern: "$SECOND" } } },
        // A field that replaces an inherited one, or a row of a table of system calls.
        { kind: "pair", follows: { kind: "spread_element", stopBy: "end" } },
        { kind: "pair", regex: "^\\w+: (\\[+\\d|0x541)" },
      ],
    },
    (id, text) =>
      text.startsWith("...")
        ? [`...($switch.off(${id}) ? [] : [`, "])"]
        : [`...($switch.off(${id}) ? {} : {`, "})"],
  ],
  // In zod, `describe` takes any argument and checks nothing.
  unchecked: [method("^(min|max|regex|refine|overwrite)$"), renamed("describe")],
  loose: [method("^strictObject$"), renamed("looseObject")],
};

const loopBodies = {
  inside: {
    field: "body",
    any: ["for_statement", "for_in_statement", "while_statement"].map((kind) => ({ kind })),
  },
};

function scan(files) {
  const rules = Object.entries({ ...ways, loop: [loopBodies] }).map(([id, [rule]]) =>
    JSON.stringify({ id, language: "TypeScript", rule: { all: [anyCode, rule] } }),
  );
  const args = ["scan", "--json=compact", "--inline-rules", rules.join("\n---\n"), ...files];
  return JSON.parse(execFileSync(findShipped("ast-grep"), args, { cwd: repository, maxBuffer: 1 << 28 }));
}

const anyCode = {
  any: [
    ...[
      "binary",
      "unary",
      "call",
      "member",
      "ternary",
      "parenthesized",
      "subscript",
      "new",
      "update",
      "await",
    ].map((kind) => `${kind}_expression`),
    ...["expression", "throw", "if", "for_in"].map((kind) => `${kind}_statement`),
    ...["identifier", "property_identifier", "number", "true", "object", "array", "arrow_function", "pair"],
    ...["spread_element", "statement_block"],
  ].map((kind) => ({ kind })),
};

const brief = (text) => text.replace(/\s+/g, " ").trim().slice(0, 70);

/** A check's `name` holds no line number, so it lasts as long as the check does. */
export function findChecks(files) {
  const checks = [];
  const texts = new Map();
  const order = [...Object.keys(ways), "loop"].reverse();
  const found = Map.groupBy(scan(files), (match) => match.file);
  for (const file of files.filter((file) => found.has(file))) {
    const matches = found.get(file);
    const source = readFileSync(join(repository, file));
    const span = ({ range }) => range.byteOffset;
    // Outer ones first, so that they open first and close last.
    matches.sort(
      (a, b) =>
        span(a).start - span(b).start ||
        span(b).end - span(a).end ||
        order.indexOf(a.ruleId) - order.indexOf(b.ruleId),
    );
    const [opening, closing, dots, seen] = [new Map(), new Map(), new Set(), new Map()];
    for (const match of matches) {
      const { ruleId: way, text, range, lines } = match;
      const { start, end } = span(match);
      const isMethod = way === "unchecked" || way === "loose";
      const [before, after] =
        way === "loop" ? ["{ $switch.step(); ", " }"] : ways[way][1](checks.length, text);
      if (isMethod) dots.add(start - 1);
      opening.set(start, (opening.get(start) ?? "") + before);
      closing.set(end, after + (closing.get(end) ?? ""));
      if (way === "loop") continue;
      const name = `${file}: ${way}: ${brief(isMethod ? `${text} in ${lines.trim()}` : text)}`;
      seen.set(name, (seen.get(name) ?? 0) + 1);
      checks.push({
        file,
        line: range.start.line + 1,
        name: seen.get(name) > 1 ? `${name} (${seen.get(name)})` : name,
      });
    }
    const pieces = [...source.toString("latin1")].map(
      (byte, at) => (closing.get(at) ?? "") + (opening.get(at) ?? "") + (dots.has(at) ? "" : byte),
    );
    texts.set(join(repository, file), Buffer.from(pieces.join(""), "latin1").toString());
  }
  return { checks, texts };
}
