import { setImmediate as nextTurn } from "node:timers/promises";
import { fingerprintOf } from "../../review/verify/keys.ts";
import { reaches, reachesAll } from "../../runtime/hosting/access.ts";
import { wholeServer } from "../../runtime/hosting/ledger/lines.ts";
import { ledgerCheckSchema } from "../../runtime/hosting/ledger/shapes.ts";
import { Refusal } from "../../runtime/hosting/refusal.ts";
import type { Caller } from "../../runtime/hosting/shapes.ts";
import { attachment } from "../attachment.ts";
import { type Api, route } from "../route.ts";
import { holdStream } from "../streams.ts";
import { keySchema, ledgerCheckQuerySchema, ledgerQuerySchema } from "./audit-shapes.ts";

const [tag, needs, jsonLines] = ["audit", "review", "application/x-ndjson"] as const;

/** A project's chain outlasts the project, so it is not asked whether that exists. */
function scopeFor(caller: Caller, project?: string): string {
  if (project === undefined && !reachesAll(caller))
    throw new Refusal(
      "forbidden",
      "the whole ledger is for those who reach every project. Name one of yours with ?project=.",
    );
  if (project !== undefined && !reaches(caller, project))
    throw new Refusal("not_found", `you have no project "${project}".`);
  return project ?? wholeServer;
}

export function addLedgerRoutes(api: Api): void {
  const { root, ledger } = api.hosting;
  const publicKey = String(ledger.publicKey.export({ type: "spki", format: "pem" }));

  async function* bytesOf(scope: string): AsyncGenerator<Buffer> {
    for (const lines of ledger.text(scope)) {
      yield Buffer.from(lines);
      // A client that keeps up would otherwise have the server to itself.
      await nextTurn();
    }
  }

  route(
    api,
    "GET /ledger",
    {
      tag,
      summary: "The signed list of runs and deletions",
      needs,
      query: ledgerQuerySchema,
      gives: jsonLines,
    },
    ({ caller, query, context }) => {
      const scope = scopeFor(caller, query.project);
      const name = scope === wholeServer ? "ledger" : `ledger-${scope}`;
      return attachment(context, `${name}.jsonl`, jsonLines, bytesOf(scope));
    },
  );
  route(
    api,
    "GET /ledger/verify",
    {
      ...{ tag, needs, query: ledgerCheckQuerySchema, gives: ledgerCheckSchema },
      summary: "Check the ledger, and compare it with the runs and records that are here",
    },
    ({ caller, query: { project, head }, context }) =>
      api.chore(
        "checkLedger",
        { root, key: publicKey, scope: scopeFor(caller, project), head },
        holdStream(context),
        caller.id,
      ),
  );
  route(
    api,
    "GET /ledger/key",
    { tag, summary: "The public key that signs seals and the ledger", needs, gives: keySchema },
    () => ({ publicKey, fingerprint: fingerprintOf(ledger.publicKey) }),
  );
}
