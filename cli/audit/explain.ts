import { type Explanation, explainCall, type Hop } from "../../review/explain.ts";
import { commandLineOf } from "../../review/log/rows.ts";
import { findRun } from "../../review/runs.ts";
import { createMasker } from "../../runtime/secrets/mask.ts";
import { inFull } from "../../runtime/text.ts";
import { inert, print, printJson } from "../text.ts";
import { clearProgress, progress, warnIfUnsealed } from "./output.ts";

function originOf({ how, from, holder, name, id }: Hop): string {
  const what = `"${name}" (${id})`;
  if (how === "composition") return `the composition grants ${what} to ${holder}`;
  if (how === "served") return `${holder} makes a service, and gets its root ${what}`;
  if (how === "detached") return `${from} detaches the call to ${holder}, with ${what}`;
  return `${from} ${how === "lent" ? "lends" : "delegates"} ${what} to ${holder}`;
}

function termsOf({ service, ops, scope, except, ask, budget, expiresAt, delegate }: Hop): string {
  const terms = [
    `${inFull(ops)} on ${service}: ${inFull(scope)}`,
    except.length > 0 && `except ${inFull(except)}`,
    ask.length > 0 && `asks before ${inFull(ask)}`,
    ...Object.entries(budget).map(([counter, ceiling]) => `at most ${ceiling} ${counter}`),
    expiresAt && `until ${expiresAt}`,
    `delegate ${delegate}`,
  ];
  return terms.filter(Boolean).join("; ");
}

const describeChain = (chain: Hop[]) =>
  chain.flatMap((hop, index) => [
    `  ${index + 1}. ${originOf(hop)}`,
    `     ${termsOf(hop)}`,
    ...(index > 0 ? [`     narrowed: ${hop.narrowed.join("; ") || "nothing"}`] : []),
    ...(hop.ended ? [`     at ${hop.ended.at} it ${hop.ended.reason}`] : []),
  ]);

function describeDecision({ call, decided, approval, result }: Explanation): string[] {
  const where = decided.hop === undefined ? "" : `, at step ${decided.hop + 1}`;
  const lines: string[] = [];
  if (call.decision === "deny") return [`Denied by the kernel${where} [${call.code}]: ${decided.rule}`];
  if (call.decision === "ask") {
    lines.push(`Held by the kernel${where}: ${decided.rule}`);
    const verdict = approval?.approved ? "Approved" : "Rejected";
    const why = approval?.reason ? `: ${approval.reason}` : "";
    lines.push(approval ? `${verdict} by ${approval.by} at ${approval.at}${why}` : "Nobody answered");
  } else if (decided.by === "kernel") lines.push(`Allowed by the kernel${where}: ${decided.rule}`);
  else return [`Allowed by the kernel, and then denied by ${decided.by}: ${decided.rule}`];

  const reached = result?.reached ? `, having reached ${result.reached.join(", ")}` : "";
  if (!result) return [...lines, "It has no result: the records end while it is in flight"];
  return [...lines, `Result: ${result.ok ? "ok" : `${result.reason} [${result.code}]`}${reached}`];
}

function describe(explanation: Explanation): string[] {
  const { call, file, line, chain, passed } = explanation;
  const words = [
    call.op,
    call.target,
    commandLineOf(call),
    ...Object.entries(call.otherTargets ?? {}).flat(),
  ];
  const payload =
    commandLineOf(call) === undefined || call.decision === "ask" ? JSON.stringify(call.args) : "{}";
  return [
    `${call.id}: ${call.process} asks to ${words.filter(Boolean).join(" ")}`,
    `  at ${call.at}, in ${file}:${line}`,
    ...(payload === "{}" ? [] : [`  with ${payload}`]),
    ...(call.mounts ?? []).map(({ path, access }) => `  mounting ${path}: ${access}`),
    ...(call.mounts ? call.lent : [])
      .filter(({ ops }) => ops.includes("request") || ops.includes("connect"))
      .map(({ name, scope }) => `  reaching ${inFull(scope)}, through "${name}"`),
    "",
    ...(chain.length > 0 ? ["Its authority", ...describeChain(chain)] : [`It held no handle ${call.handle}`]),
    ...passed.flatMap(({ name, chain }) => [
      "",
      `It offers "${name}", from${chain.length > 0 ? "" : " a handle that it does not hold"}`,
      ...describeChain(chain),
    ]),
    "",
    ...describeDecision(explanation),
  ];
}

export async function explainCommand(dir: string, id: string, flags: { json?: boolean }): Promise<number> {
  const folder = findRun(dir);
  const mask = await createMasker();
  const explanation = await mask(explainCall(folder, id, progress("replaying", folder)));
  clearProgress();
  if (flags.json) printJson({ ok: true, ...explanation });
  else print(...describe(explanation).map(inert));
  warnIfUnsealed(explanation);
  return 0;
}
