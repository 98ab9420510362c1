/** Which recorded calls another policy would have decided otherwise. Nothing is executed. */
import type { Call } from "../../kernel/core/state.ts";
import { listed } from "../../kernel/core/terms.ts";
import type { Document } from "../../runtime/config/document.ts";
import type { ErrorCode, Failure } from "../../sdk/errors.ts";
import { findCover } from "../../sdk/targets/index.ts";
import type { OnProgress } from "../merge.ts";
import { replayRun } from "../verify/index.ts";
import type { Step } from "../verify/replay.ts";
import { readOtherPolicy } from "./other.ts";
import { createShadow } from "./shadow.ts";

export interface Difference {
  /** A grant after a spawn has none. */
  id?: string;
  process: string;
  service?: string;
  op: string;
  target: string;
  code?: ErrorCode;
  reason?: string;
}

export interface WhatIf {
  sealed: boolean;
  /** The calls that the run let through. */
  allowed: number;
  refused: Difference[];
  /** It would have waited for a person, who is taken to approve. */
  asked: Difference[];
  /** Commands that would have run with other mounts, hosts or limits. */
  changed: Difference[];
  /** Refused in the run, and allowed by the other policy. */
  loosened: Difference[];
  notes: string[];
}

function differenceOf({ id, caller, capability, request, target }: Call, refusal?: Failure): Difference {
  const [process, service] = [caller.path, capability?.terms.service.name];
  return { id, process, service, op: request.op, target, code: refusal?.code, reason: refusal?.message };
}

const viewOf = ({ command }: Call) =>
  command?.mounts
    .map(({ path, access, protect }) => `${path} (${access}${protect ? `, but for ${protect}` : ""})`)
    .join(", ");

const hostsOf = ({ command }: Call) =>
  command?.network
    ?.filter(({ scope }) => scope.length > 0)
    .map(({ scope, except }) => listed(scope) + (except.length > 0 ? ` (but for ${listed(except)})` : ""))
    .join(", ") || "no hosts";

const routesOf = ({ command }: Call) =>
  JSON.stringify(command?.network?.map(({ scope, except }) => [scope, except]));

/** What it gives is not masked yet. */
export function whatIf(folder: string, other: Document, onProgress?: OnProgress): WhatIf {
  const found: WhatIf = {
    sealed: false,
    allowed: 0,
    refused: [],
    asked: [],
    changed: [],
    loosened: [],
    notes: [],
  };
  const twins = new Map<string, [call: Call, twin: Call]>();
  const waited = new Set<string>();
  let follow: ((step: Step) => void) | undefined;

  function refuse(call: Call, refusal: Failure): void {
    if (twins.delete(call.id)) found.refused.push(differenceOf(call, refusal));
  }

  function onAllowed(
    call: Call,
    { twin, refusal, asks }: { twin?: Call; refusal?: Failure; asks: boolean },
  ): void {
    found.allowed++;
    if (!twin) return void found.refused.push(differenceOf(call, refusal));
    twins.set(call.id, [call, twin]);
    if (asks && !waited.has(call.id)) found.asked.push(differenceOf(call));
    const [before, after] = [call, twin].map(({ command }) =>
      Object.entries(command?.limits ?? {})
        .sort()
        .join(" "),
    );
    if (viewOf(call) !== viewOf(twin))
      found.changed.push({ ...differenceOf(call), reason: `it would see ${viewOf(twin) || "no files"}` });
    else if (routesOf(call) !== routesOf(twin))
      found.changed.push({ ...differenceOf(call), reason: `it would reach ${hostsOf(twin)}` });
    else if (before !== after)
      found.changed.push({
        ...differenceOf(call),
        reason: `its limits would be ${JSON.stringify(twin.command?.limits)}`,
      });
  }

  /** The service makes this check, on where a link led. */
  function checkReached([call, twin]: [Call, Call], reached: string[]): void {
    const allows = ({ capability }: Call, target: string) => {
      const { service, scope = [], except = [] } = capability?.terms ?? {};
      return (
        service && findCover(service.targets, scope, target) && !findCover(service.targets, except, target)
      );
    };
    const outside = reached.find((target) => allows(call, target) && !allows(twin, target));
    if (outside)
      refuse(call, { ok: false, code: "denied", message: `it led to ${outside}, outside the grant` });
  }

  found.sealed = replayRun(folder, {
    onProgress,
    onSeal(seal) {
      const { policy, notes } = readOtherPolicy(other, seal);
      found.notes = notes;
      follow = createShadow(policy, {
        onAllowed,
        onCutShort: refuse,
        onLoosened: (call) => found.loosened.push(differenceOf(call)),
        onGrantRefused: (by, holder, { code, message }) =>
          found.refused.push({ process: by.path, op: "grant", target: holder.path, code, reason: message }),
      });
    },
    onStep: (step) => follow?.(step),
    onRecord({ record }) {
      if (record.type === "call" && record.decision === "ask") waited.add(record.id);
      if (record.type !== "result") return;
      const pair = twins.get(record.id);
      if (pair && record.reached) checkReached(pair, record.reached);
      twins.delete(record.id);
      waited.delete(record.id);
    },
  });
  return found;
}
