/** Why one call was decided as it was: where its authority came from, and who or what had the last word. */
import { describeDraft, type GrantRecord } from "../kernel/audit/records.ts";
import { lookup } from "../kernel/core/handles.ts";
import { grantsSchema } from "../kernel/core/requests.ts";
import type { Call, Capability, Fact } from "../kernel/core/state.ts";
import { hasOp, requirePermitted } from "../kernel/core/terms.ts";
import { SetupError } from "../runtime/errors.ts";
import { inFull } from "../runtime/text.ts";
import { findCover } from "../sdk/targets/index.ts";
import type { RecordOf } from "./formats.ts";
import type { OnProgress } from "./merge.ts";
import { replayRun } from "./verify/index.ts";
import type { Step } from "./verify/replay.ts";

export interface Hop extends GrantRecord {
  holder: string;
  how: "composition" | "served" | "delegated" | "lent" | "detached";
  from?: string;
  at: string;
  /** How it is less than the hop before. */
  narrowed: string[];
  /** If it died before the call ended. */
  ended?: { at: string; reason: string };
}

interface Link {
  hop: Hop;
  capability: Capability;
  above?: Link;
}

export interface Explanation {
  sealed: boolean;
  file: string;
  line: number;
  call: RecordOf<"call">;
  /** From the root to the capability that the call used. Empty for a bad handle. */
  chain: Hop[];
  /** The same for each handle that the call lent or delegated. */
  passed: { name: string; chain: Hop[] }[];
  /** `hop` indexes `chain`, at the first hop that holds the rule. */
  decided: { by: string; rule: string; hop?: number };
  approval?: RecordOf<"approval">;
  result?: RecordOf<"result">;
}

function narrowing(above: Hop | undefined, grant: GrantRecord): string[] {
  if (!above) return [];
  const added = (list: "ops" | "scope" | "except" | "ask", to: GrantRecord, from: GrantRecord) =>
    to[list].filter((entry) => !from[list].includes(entry));
  const [lost, left] = [added("ops", above, grant), added("scope", above, grant)];
  const [except, ask] = [added("except", grant, above), added("ask", grant, above)];
  const changes = [
    lost.length > 0 && `drops ${inFull(lost)}`,
    left.length > 0 && `scope from ${inFull(above.scope)} to ${inFull(grant.scope)}`,
    except.length > 0 && `leaves out ${inFull(except)}`,
    ask.length > 0 && `asks before ${inFull(ask)}`,
    ...Object.entries(grant.budget).map(([counter, ceiling]) => `at most ${ceiling} ${counter}`),
    grant.expiresAt !== above.expiresAt && `expires at ${grant.expiresAt}`,
    grant.delegate < above.delegate && `delegate from ${above.delegate} to ${grant.delegate}`,
  ];
  return changes.filter((change) => change !== false);
}

const linksOf = (link?: Link): Link[] => (link ? [...linksOf(link.above), link] : []);

function refuses(capability: Capability, { request, target, otherTargets }: Call): boolean {
  try {
    requirePermitted(capability, request.op, [target, ...Object.values(otherTargets ?? {})]);
    return false;
  } catch {
    return true;
  }
}

function ruleOf(fact: Extract<Fact, { type: "call" }>, links: Link[], now: number): Explanation["decided"] {
  const { call } = fact;
  const { op } = call.request;
  const first = (test: (link: Link) => unknown) => (links.some(test) ? links.findIndex(test) : undefined);
  if (fact.decision === "deny") {
    const { code, message } = fact.refusal;
    const hop = first(({ hop, capability }) => {
      const { expiresAt, accounts } = capability.terms;
      if (code === "revoked") return hop.ended;
      if (code === "expired") return now >= expiresAt;
      if (code === "exhausted") return accounts.some(({ spent, ceiling }) => spent >= ceiling);
      return code === "denied" && refuses(capability, call);
    });
    return { by: "kernel", rule: message, hop };
  }
  if (fact.decision === "ask") {
    const service = call.capability?.terms.service;
    const hop = first(({ hop }) => service !== undefined && hasOp(service, hop.ask, op));
    const what = hop === undefined ? "a handle that the command is lent" : `"${links[hop]?.hop.name}"`;
    return { by: "nobody", rule: `${what} wants a person's approval for this`, hop };
  }
  const terms = call.capability?.terms;
  const cover = terms && findCover(terms.service.targets, terms.scope, call.target);
  const rule = `its grant "${call.capability?.name}" allows ${op} on ${inFull([cover ?? ""])}, and no except, ask or budget stood in the way`;
  return { by: "kernel", rule, hop: links.length - 1 };
}

/** What it gives is not masked yet. */
export function explainCall(folder: string, written: string, onProgress?: OnProgress): Explanation {
  const id = /^\d+$/.test(written) ? `call-${written}` : written;
  const links = new WeakMap<Capability, Link>();
  const found: Partial<Explanation> = {};
  let calls = 0;

  function born(capability: Capability, at: string, how?: Hop["how"]): void {
    const above = capability.parent && links.get(capability.parent);
    const grant = { id: capability.id, ...describeDraft(capability) };
    const root = capability.terms.service.policy || grant.service === "kernel" ? "composition" : "served";
    const hop: Hop = {
      ...grant,
      ...{ holder: capability.holder.path, from: above?.hop.holder, at },
      how: how ?? (!above ? root : grant.loan ? "lent" : "delegated"),
      narrowed: how ? [] : narrowing(above?.hop, grant),
    };
    links.set(capability, { hop, capability, above });
  }

  function decided(fact: Extract<Fact, { type: "call" }>, now: number): void {
    const { caller, request, capability } = fact.call;
    const chainOf = (held?: Capability) => linksOf(held && links.get(held));
    const spawns = capability?.terms.service.name === "kernel" && request.op === "spawn";
    const requests = [request.lend, spawns && Object(request.args).grants].flatMap((grants) =>
      Object.entries(grantsSchema.safeParse(grants).data ?? {}),
    );
    found.chain = chainOf(capability).map(({ hop }) => hop);
    found.passed = requests.map(([name, { from }]) => ({
      name,
      chain: chainOf(lookup(caller, from)).map(({ hop }) => hop),
    }));
    found.decided = ruleOf(fact, chainOf(capability), now);
  }

  let over = false;
  function onStep({ record: { at }, facts, now }: Step): void {
    for (const fact of facts) {
      if (over) return;
      if (fact.type === "start" || fact.type === "grant") for (const grant of fact.grants) born(grant, at);
      else if (fact.type === "dispatch") for (const loan of fact.call.loans) born(loan, at);
      else if (fact.type === "detach" && fact.call.capability) born(fact.call.capability, at, "detached");
      else if (fact.type === "revoke") {
        const hop = links.get(fact.capability)?.hop;
        if (hop) hop.ended = { at, reason: fact.reason };
      } else if (fact.type === "call" && fact.call.id === id) {
        decided(fact, now);
        over = fact.decision === "deny";
      } else if (fact.type === "result") over = fact.call.id === id;
    }
  }

  const sealed = replayRun(folder, {
    onProgress,
    onStep,
    onRecord({ record, file, line }) {
      if (record.type === "call") calls++;
      if (!("id" in record) || record.id !== id) return;
      if (record.type === "call") Object.assign(found, { call: record, file, line });
      else if (record.type === "approval") found.approval = record;
      else if (record.type === "result") found.result = record;
    },
  });

  const { call, decided: rule, approval, result, file = "", line = 0, chain = [], passed = [] } = found;
  if (!call || !rule) {
    const range = calls > 0 ? `Its calls are call-1 to call-${calls}` : "It made no calls";
    throw new SetupError(`the run has no ${id}. ${range}; \`nucleus audit log\` lists them.`);
  }
  if (approval) rule.by = approval.by;
  else if (result && !result.ok && result.code === "denied")
    Object.assign(rule, { by: `the service ${call.service}`, rule: result.reason, hop: undefined });
  return { sealed, file, line, call, chain, passed, decided: rule, approval, result };
}
