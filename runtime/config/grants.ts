import { fixedLimits, type RootGrant } from "../../kernel/core/policy.ts";
import { messageOf } from "../../sdk/errors.ts";
import type { ServiceInterface } from "../../sdk/protocol.ts";
import { normalisePattern } from "../../sdk/targets/index.ts";
import { type Document, type KeyPath, suggest } from "./document.ts";
import { lookalikeAdvice } from "./misnamed.ts";

/** `root` is the host's folder that its targets are in. */
export type Granted = ServiceInterface & { root?: string };

const advice = {
  path: "Write it relative to the service's root",
  url: "Write it as https://host/path, or as host or *.host",
  name: "Write the exact name",
};

function checkGrant(document: Document, at: KeyPath, grant: RootGrant, service: Granted): void {
  const ops = Object.keys(service.ops);
  const isOpen = Object.values(service.ops).some(({ wildcard }) => wildcard);
  for (const list of isOpen ? [] : (["ops", "ask"] as const)) {
    for (const [index, op] of (grant[list] ?? []).entries()) {
      if (!ops.includes(op))
        document.fault([...at, list, index], `${grant.service} has no op "${op}". ${suggest(op, ops)}`);
    }
  }
  for (const list of ["scope", "except"] as const) {
    for (const [index, entry] of (grant[list] ?? []).entries()) {
      try {
        normalisePattern(service.targets, entry);
      } catch (error) {
        document.fault([...at, list, index], `${messageOf(error)}. ${advice[service.targets]}`);
      }
    }
  }
  for (const [index, entry] of (grant.except ?? []).entries()) {
    // It would hide nothing, and nobody would be told.
    const mistake = service.root && lookalikeAdvice(service.root, entry);
    if (mistake) document.fault([...at, "except", index], mistake);
  }
  if ([grant.scope, grant.except, grant.ask].flat().join("").length > fixedLimits.grantText) {
    document.fault(at, `a grant's lists hold at most ${fixedLimits.grantText} characters. Split it`);
  }
}

/** Finds, with its line, all that the kernel would refuse in the grants at `at`. */
export function checkGrants(
  document: Document,
  at: KeyPath,
  grants: Record<string, RootGrant>,
  services: ReadonlyMap<string, Granted>,
  maxHandles: number,
): void {
  if (Object.keys(grants).length > maxHandles)
    document.fault(at, `a process holds at most ${maxHandles} handles`);
  for (const [name, grant] of Object.entries(grants)) {
    const service = services.get(grant.service);
    if (service) checkGrant(document, [...at, name], grant, service);
    else {
      const message = `there is no service "${grant.service}". ${suggest(grant.service, services.keys())}`;
      document.fault([...at, name, "service"], message);
    }
  }
}
