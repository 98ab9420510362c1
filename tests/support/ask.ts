/** The built `nucleus ask`, with the real math service, against a scripted model that plays each agent. */
import { expect } from "vitest";
import { chatProject } from "./chat.ts";
import { expectSealed } from "./records.ts";

const beginnings = {
  router: "You sort questions",
  solver: "You are a solver",
  synthesiser: "You are a synthesiser",
  repairer: "You are a repairer",
  extractor: "You list the claims",
  planner: "You plan how",
  callReviewer: "You review one call",
  physics: "You review an answer for form",
  teaching: "You review an answer for the question",
  adjudicator: "You judge one issue",
};

export const roleIn = ({ messages }) =>
  Object.keys(beginnings).find((role) => messages[0].content.startsWith(beginnings[role]));
export const dataIn = ({ messages }) => JSON.parse(messages[1].content);

export const question = "What is the commutator of x and p squared?";
export const answerWith = (factor) => `By the product rule, $comm(x, p^2) = ${factor} i hbar p$.`;
export const operator = (expression, claim) => ({ expression, claim, pairs: [["x", "p"]] });
export const faithful = { reason: "It says the same.", domainFits: true, argumentsAreFaithful: true };
export const issue = (more) => ({
  aspect: "physics",
  origin: "model",
  quote: "",
  text: "It is wrong.",
  evidence: [],
  ...more,
});
export const ruling = (upheld, origin = "model") => ({ reason: "I worked it out.", upheld, origin });

/** A call's arguments, as a planner gives them. */
export const listed = (args) =>
  Object.entries(args).flatMap(([name, value]) =>
    value === undefined ? [] : { name, value: typeof value === "string" ? value : JSON.stringify(value) },
  );

/** The answers here are written in the tools' own syntax, so an equation's two sides are the call. */
export function checkOf({ id, quote }) {
  const sides = quote.replaceAll("$", "").split(" = ");
  return sides.length === 2
    ? { claim: id, tool: "math_operator", arguments: listed(operator(...sides)), note: "" }
    : { claim: id, tool: "none", arguments: [], note: "It is no formula." };
}

const usual = {
  router: { route: "simple" },
  solver: answerWith(2),
  synthesiser: answerWith(2),
  repairer: answerWith(2),
  extractor: ({ answer }) => ({
    claims: [{ quote: answer.slice(0, 6), text: "How it begins.", kind: "statement" }],
  }),
  planner: ({ claims }) => ({ checks: claims.map(checkOf) }),
  callReviewer: faithful,
  physics: { issues: [] },
  teaching: { issues: [] },
  adjudicator: ruling(true),
};

const isWire = (reply) =>
  typeof reply === "string" || ["status", "hang", "calls", "text"].some((key) => key in reply);

/** A role is a reply, a function of its data, its count so far and the request, or a list whose last reply stays. */
export function protocol(roles = {}) {
  const counts = {};
  return async (body) => {
    const role = roleIn(body);
    counts[role] = (counts[role] ?? -1) + 1;
    const given = roles[role] ?? usual[role];
    const next = Array.isArray(given) ? given[Math.min(counts[role], given.length - 1)] : given;
    const reply = typeof next === "function" ? await next(dataIn(body), counts[role], body) : next;
    return isWire(reply) ? reply : JSON.stringify(reply);
  };
}

export async function askProject(roles, options) {
  const chat = await chatProject(protocol(roles), options);
  const start = (args, more) => chat.command(["ask", ...chat.flags, ...args], more);
  const requestsOf = (role) => chat.bodies().filter((body) => roleIn(body) === role);

  /** Its records must be sealed, and must replay. */
  async function finish(started) {
    const ended = await started.ended;
    expect([0, 1], ended.stderr).toContain(ended.status);
    const result = JSON.parse(ended.stdout);
    expect(ended.status).toBe(result.status.startsWith("verified") ? 0 : 1);
    return {
      ...ended,
      result,
      records: expectSealed(result.out),
      shortfalls: result.shortfalls.map(({ kind, text }) => `${kind}: ${text}`),
    };
  }
  return {
    ...chat,
    start,
    finish,
    requestsOf,
    run: (args = [question], more) => finish(start(["--json", ...args], more)),
  };
}

/** One question, with these roles in place of the usual ones. */
export async function asked(roles, args) {
  const project = await askProject(roles);
  return { ...project, ...(await project.run(args)) };
}
