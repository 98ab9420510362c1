/** An answer, for a person. The status comes last, below all that a model wrote. */
import type { Answer, Claim, Evidence, Issue } from "../../runtime/ask/types.ts";
import { clipped, inert, paint, readable } from "../text.ts";

const words = {
  en: {
    ...{
      answer: "Answer",
      claims: "Claims",
      question: "Unclear in the question",
      issues: "Open issues",
      status: "Status",
      warnings: "Warnings",
    },
    ...{ supported: "supported", contradicted: "CONTRADICTED", unchecked: "unchecked" },
  },
  zh: {
    ...{
      answer: "回答",
      claims: "断言",
      question: "题目中的歧义",
      issues: "未解决的问题",
      status: "状态",
      warnings: "警告",
    },
    ...{ supported: "已证实", contradicted: "被否定", unchecked: "未检验" },
  },
};
const colours = { supported: "green", contradicted: "red", unchecked: "yellow" } as const;

const oneLine = (text: string, length = 600) => inert(clipped(text.replace(/\s+/g, " "), length));

function evidenceLines({ id, tool, arguments: args, kind, verdict, value, note, error }: Evidence): string[] {
  const found = [verdict, kind].filter(Boolean).join(", ");
  return [
    `    ${id} ${oneLine(`${tool} ${JSON.stringify(args)}`)}`,
    `       ${oneLine(error ?? [found, value].filter(Boolean).join(": ") + (note ? ` (${note})` : ""))}`,
  ];
}

const issueLines = ({ id, ruling, quote, text, reason }: Issue): string[] => [
  `  ${id} ${ruling}${quote === undefined ? "" : `, at "${oneLine(quote, 120)}"`}: ${oneLine(text)}`,
  ...(reason ? [`     ${oneLine(reason)}`] : []),
];

export function answerLines(result: Answer, stream: NodeJS.WriteStream): string[] {
  const { answer, claims, evidence, issues, status, shortfalls, warnings } = result;
  const said = words[result.language];
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? [paint("bold", `${title}:`, stream), ...lines, ""] : [];
  const claimLines = ({ id, standing, quote, reason, evidence: ids }: Claim) => [
    `  ${id} ${paint(colours[standing], said[standing], stream)}: ${oneLine(quote)}`,
    ...evidence.filter((one) => ids.includes(one.id)).flatMap(evidenceLines),
    ...(reason ? [`    ${oneLine(reason)}`] : []),
  ];
  const open = (origin: Issue["origin"]) =>
    issues.filter((issue) => issue.open && issue.origin === origin).flatMap(issueLines);
  const supported = claims.filter(({ standing }) => standing === "supported").length;
  const count = answer === undefined ? "" : ` (${said.supported}: ${supported}/${claims.length})`;
  return [
    // Indented, so that no line of it can pose as a heading or the status.
    ...section(
      said.answer,
      answer === undefined
        ? []
        : readable(answer)
            .split("\n")
            .map((line) => `  ${line}`.trimEnd()),
    ),
    ...section(said.claims, claims.flatMap(claimLines)),
    ...section(said.question, open("input")),
    ...section(said.issues, open("model")),
    ...section(
      said.warnings,
      warnings.map((text) => `  ${oneLine(text)}`),
    ),
    `${paint("bold", `${said.status}:`, stream)} ${paint(result.ok ? "green" : answer === undefined ? "red" : "yellow", status, stream)}${count}`,
    ...shortfalls.map(({ kind, text }) => `  ${kind}: ${oneLine(text)}`),
  ];
}
