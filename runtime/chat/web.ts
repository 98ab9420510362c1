/** The web capabilities of a conversation. */
import type { RootGrant } from "../../kernel/core/policy.ts";
import { searchTarget } from "../../services/web/interface.ts";
import type { Settings } from "../settings/schema.ts";

const fetchOps = ["fetch", "download"];
export const hostOps = (readOnly?: boolean): string[] =>
  readOnly ? fetchOps : [...fetchOps, "request", "connect"];

/** `web-named` dials private addresses. Only a host that a person names in full is granted from it. */
export const webServices = ({ web }: Settings) => ({
  web: { use: "web", ...web },
  "web-named": { use: "web", ...web, allowPrivate: true },
});

export function webGrants(
  { grants = {}, web = {} }: Settings,
  readOnly?: boolean,
): Record<string, RootGrant> {
  const wanted = {
    hosts: { ops: hostOps(readOnly), scope: grants.hosts ?? [] },
    fetch: { ops: fetchOps, scope: grants.fetch ?? [] },
    "web-search": { ops: ["search"], scope: [searchTarget(web) ?? []].flat() },
  };
  return Object.fromEntries(
    Object.entries(wanted)
      .filter(([, { scope }]) => scope.length > 0)
      .map(([name, terms]) => [name, { service: "web", ...terms }]),
  );
}
