/** The built `nucleus ultramath`, against a scripted model that plays each agent. */
import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { call, chatProject } from "./chat.ts";
import { expectSealed } from "./records.ts";
import { agentIn, byAgent, toldTo } from "./team.ts";

export const register = (direction) => call("board_register", { direction });
export const post = (kind, text) => call("board_post", { kind, text });
export const submit = (conclusion, cites = []) =>
  call("report_submit", { conclusion, text: `Why: ${conclusion}`, cites });
export const accept = (id) => call("report_accept", { id, reasons: "I checked each step." });
export const exec = (command) => call("exec", { command });
export const hang = { hang: true };

/** Says "Noted." until it has been told of `text`, and then gives `replies` in order. */
export function onceTold(text, ...replies) {
  return (body) => (JSON.stringify(body.messages.slice(1)).includes(text) && replies.shift()) || "Noted.";
}

/** `sameAs` answers the question whether a direction repeats another. `coordinator` is one function. */
export function teamScript(
  { coordinator = () => "Noted.", sameAs = () => "none", ...members },
  otherwise = hang,
) {
  const team = byAgent(members, otherwise);
  return (body) => {
    if (body.response_format) return JSON.stringify({ sameAs: sameAs(body.messages.at(-1).content) });
    return agentIn(body) === "coordinator" ? coordinator(body) : team(body);
  };
}

export async function ultramathProject(scripts, options) {
  const chat = await chatProject(teamScript(scripts), options);
  const start = (args, more) => chat.command(["ultramath", ...chat.flags, "--json", ...args], more);

  /** Its records must be sealed, and must replay. */
  async function finish(started) {
    const ended = await started.ended;
    expect([0, 1], ended.stderr).toContain(ended.status);
    const outcome = JSON.parse(ended.stdout);
    const records = expectSealed(outcome.out);
    const denied = records.filter(({ type, decision }) => type === "call" && decision === "deny");
    return { ...ended, outcome, records, denied, report: readFileSync(outcome.report, "utf8") };
  }
  const told = (name) => toldTo(chat.bodies(), name);
  const requestsOf = (name) => chat.bodies().filter((body) => agentIn(body) === name);
  return { ...chat, start, finish, told, requestsOf, run: (args, more) => finish(start(args, more)) };
}

/** The text under one of the report's own headings. */
export const sectionOf = (report, title) => report.split(/^## /m).find((part) => part.startsWith(title));
