/** The built `nucleus quorum`, on the example project, with a scripted model in every seat. */
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, chatProject, resultsIn } from "./chat.ts";
import { repository } from "./project.ts";
import { expectSealed } from "./records.ts";
import { agentIn, byAgent, toldIn, toldTo } from "./team.ts";

export const task = "leap.sh says that 1900 is a leap year. Make it follow the Gregorian calendar.";
export const is = (year, kind) => `[ "$(sh leap.sh ${year})" = ${kind} ]`;
const leapIf = (test) => `if [ $((${test})) = 1 ]; then echo leap; else echo common; fi\n`;
export const halfRight = leapIf("$1 % 4 == 0 && $1 % 100 != 0");
export const right = leapIf("$1 % 4 == 0 && $1 % 100 != 0 || $1 % 400 == 0");

export const exec = (command, more) => call("exec", { command, ...more });
export const write = (path, content) => call("write_file", { path, content });
export const setChecks = (...commands) => call("set_checks", { commands });
export const implementer = (...paths) => ({ role: "implementer", task: `Mend ${paths}.`, paths });
export const investigator = (task = "Look.") => ({ role: "investigator", task });
export const delegate = (...workers) => call("delegate", { workers });
export const verdict = (holds = true) =>
  call("verdict", { holds, text: holds ? "It holds." : "It is wrong." });
export const deliver = call("deliver", { summary: "Mended." });
export const approving = [call("run_checks"), verdict()];
/** Several calls in one reply. */
export const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
/** For the lead: it sleeps until it has been told `text`, and then goes on. */
export const until = (text) => ({ until: text });
export const mend = [
  setChecks(is(1900, "common")),
  delegate(implementer("leap.sh")),
  until('"from":"implementer-1"'),
];
export const verifyAndDeliver = [call("verify"), until("could not refute"), deliver];

export function playing({ lead = [], ...others }) {
  const rest = byAgent(others);
  const steps = [...lead];
  return (body) => {
    if (agentIn(body) !== "lead") return rest(body);
    while (steps[0]?.until && toldIn(body).includes(steps[0].until)) steps.shift();
    const step = steps[0]?.until ? "Waiting." : (steps.shift() ?? "Done.");
    return typeof step === "function" ? step(body) : step;
  };
}

export async function quorumProject(scripts, options) {
  const chat = await chatProject(playing(scripts), options);
  cpSync(join(repository, "examples/quorum"), chat.project, { recursive: true });
  const start = (args = [], more) => chat.command(["quorum", task, ...chat.flags, ...args], more);
  const bodiesOf = (name) => chat.bodies().filter((body) => agentIn(body) === name);

  async function finish(started) {
    const ended = await started.ended;
    expect([0, 1], ended.stderr).toContain(ended.status);
    const result = JSON.parse(ended.stdout);
    return { ...ended, result, records: expectSealed(result.out) };
  }

  return {
    ...{ ...chat, start, finish, bodiesOf },
    run: (args = [], more) => finish(start(["--json", ...args], more)),
    told: (name) => toldTo(chat.bodies(), name),
    results: (name) => resultsIn(bodiesOf(name).at(-1)),
  };
}
